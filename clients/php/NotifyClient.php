<?php

declare(strict_types=1);

namespace CronEngine;

/**
 * Sends messages to cronengine-notify through its Redis stream. It needs PHP 8.2 and phpredis, and only XADD.
 *
 *     $notify = CronEngine\NotifyClient::connect('redis://scheduler:PASSWORD@redis:6379');
 *     $notify->send($reports);
 */
final class NotifyClient
{
    private const MOST_MESSAGES = 1000;
    private const MOST_BYTES = 8 * 1024 * 1024;
    private const MOST_FIELD_BYTES = 1024 * 1024;
    // Small entries are read sooner, and hold up Redis less.
    private const USUAL_BYTES = 200_000;
    // The service keeps under 4,096 characters of each end of an error, which is never more than this.
    private const ERROR_END_BYTES = 4 * 4096;
    private const JSON = JSON_INVALID_UTF8_SUBSTITUTE | JSON_UNESCAPED_SLASHES | JSON_UNESCAPED_UNICODE;

    private \Redis|\RedisCluster|null $redis;
    private ?\Closure $reconnect = null;
    private readonly string $prefix;

    /**
     * A connection of your own may have any prefix, serializer or compression. None of them is used.
     * Once it has broken or timed out, it needs replacing, and this client too.
     */
    public function __construct(\Redis|\RedisCluster $redis, string $prefix = '{cronengine}')
    {
        $this->redis = $redis;
        $this->prefix = trim($prefix) === '' ? '{cronengine}' : trim($prefix);
        if (!preg_match('~^[\w{}:.-]+$~', $this->prefix)) {
            throw new \InvalidArgumentException('The prefix, as NOTIFY_PREFIX, may hold only letters, digits and _ { } : . -');
        }
    }

    /**
     * Gives a client that connects again when it must.
     *
     * @param string $url redis:// or rediss://, as the service's REDIS_URL
     *
     * @throws \InvalidArgumentException for a URL or prefix that the service would refuse
     * @throws \RedisException if Redis cannot be reached, or refuses the login or the database
     */
    public static function connect(
        #[\SensitiveParameter]
        string $url,
        string $prefix = '{cronengine}',
        float $timeoutSeconds = 5.0,
    ): self {
        $client = new self(self::open($url, $timeoutSeconds), $prefix);
        // Or a dump of the client would show the password.
        $hidden = new \SensitiveParameterValue($url);
        $client->reconnect = static fn (): \Redis => self::open($hidden->getValue(), $timeoutSeconds);

        return $client;
    }

    /**
     * Reads a URL as the service reads its REDIS_URL.
     *
     * @return array{scheme: 'tcp'|'tls', host: string, port: int, database: int, username: ?string, password: ?string}
     */
    public static function parseUrl(
        #[\SensitiveParameter]
        string $url,
    ): array {
        $form = '~^redis(s?)://(?:([^/?#]*)@)?(\[[\da-f:.]+\]|[\w.-]+)(?::(\d*))?(?:/(\d*))?\??#?$~i';
        // The second is for control and invisible characters, and a variable that nothing has replaced.
        $isValid = preg_match($form, trim($url), $parts, PREG_UNMATCHED_AS_NULL)
            && preg_match('~[\p{Cc}\p{Cf}]|\$\{\w+\}~u', trim($url)) === 0;
        $port = ($parts[4] ?? '') === '' ? 6379 : (int) $parts[4];
        if (!$isValid || $port < 1 || $port > 65535) {
            throw new \InvalidArgumentException(
                'The URL must be like redis://user:password@host:6379/0, as REDIS_URL is: with its password percent-encoded, '
                . 'no options after a ?, and no invisible character or ${NAME}.',
            );
        }
        // With no colon, what stands before the @ is the password, as redis-cli reads it.
        [$user, $password] = array_pad(explode(':', $parts[2] ?? '', 2), -2, '');

        return [
            'scheme' => $parts[1] === '' ? 'tcp' : 'tls',
            'host' => trim($parts[3], '[]'),
            'port' => $port,
            'database' => (int) $parts[5],
            'username' => $user === '' ? null : rawurldecode($user),
            'password' => $password === '' ? null : rawurldecode($password),
        ];
    }

    private static function open(
        #[\SensitiveParameter]
        string $url,
        float $timeoutSeconds,
    ): \Redis {
        ['host' => $host, 'database' => $database, 'username' => $user, 'password' => $password] = $parts = self::parseUrl($url);
        $redis = new \Redis();
        $secureHost = str_contains($host, ':') ? "tls://[$host]" : "tls://$host";
        $redis->connect($parts['scheme'] === 'tls' ? $secureHost : $host, $parts['port'], $timeoutSeconds, null, 0, $timeoutSeconds);
        try {
            $login = $user === null ? $password : [$user, $password ?? ''];
            $isSignedIn = $login === null || $redis->auth($login);
        } catch (\RedisException $error) {
            // Its trace holds the password.
            throw new \RedisException($error->getMessage());
        }
        if (!$isSignedIn) {
            throw new \RedisException($redis->getLastError() ?? 'Redis refused the login.');
        }

        return $database === 0 || $redis->select($database)
            ? $redis
            : throw new \RedisException("Redis refuses database $database, which the URL names: " . trim($redis->getLastError() ?? ''));
    }

    /**
     * Sends one message or a list of any length, in order. After an error of Redis, sending them all again is safe.
     *
     * @return list<string> the ids of the stream's entries
     *
     * @throws \InvalidArgumentException for a message that cannot be made to fit; all the others have then been sent
     * @throws \RedisException|\RedisClusterException if Redis is away, full or refuses
     */
    public function send(
        #[\SensitiveParameter]
        array $messages,
    ): array {
        // A list that has been filtered keeps its numbers as keys.
        $isList = array_filter(array_keys($messages), 'is_string') === [];
        $texts = array_map(
            fn (mixed $message): string => self::encode(self::withShortError($message)),
            $isList ? $messages : [$messages],
        );
        // An entry also has two brackets.
        $tooLarge = array_filter($texts, fn (string $text): bool => strlen($text) + 2 > self::MOST_BYTES);

        $ids = [];
        foreach (self::entriesOf(array_diff_key($texts, $tooLarge)) as $entry) {
            $ids[] = $this->add($entry);
        }

        return $tooLarge === [] ? $ids : throw new \InvalidArgumentException(
            'Message ' . implode(', ', array_keys($tooLarge)) . ' is larger than 8 MiB. The others were sent.',
        );
    }

    /** An error can be a whole page, and its cause is usually at the end. */
    private static function withShortError(mixed $message): mixed
    {
        if (is_array($message) && is_array($message['event'] ?? null)) {
            return array_replace($message, ['event' => self::withShortError($message['event'])]);
        }
        $error = is_array($message) && is_array($message['run'] ?? null) ? $message['run']['error'] ?? null : null;
        $error = $error instanceof \Throwable ? $error->getMessage() : $error;
        if (is_array($error) && array_is_list($error) && array_filter($error, 'is_string') === $error) {
            $error = implode("\n", $error);
        }
        if (!is_string($error)) {
            return $message;
        }
        if (strlen($error) > 2 * self::ERROR_END_BYTES) {
            $error = trim($error);
        }
        if (strlen($error) > 2 * self::ERROR_END_BYTES) {
            $error = substr($error, 0, self::ERROR_END_BYTES) . ' … [truncated] … ' . substr($error, -self::ERROR_END_BYTES);
        }

        return array_replace($message, ['run' => array_replace($message['run'], ['error' => $error])]);
    }

    /**
     * A field that is huge or that JSON cannot hold, such as NAN, must not stop its message. It gives way to an object,
     * which the service names in a notice.
     */
    private static function encode(mixed $value, int $depth = 0): string
    {
        // JSON_THROW_ON_ERROR would put the message, and so any channel's credentials, in the trace.
        $text = json_encode($value, self::JSON);
        if ($text !== false && strlen($text) <= self::MOST_FIELD_BYTES) {
            return $text;
        }
        $value = $value instanceof \JsonSerializable ? $value->jsonSerialize() : $value;
        $members = is_object($value) ? get_object_vars($value) : $value;
        // The deepest field is event.run.error.
        if (!is_array($members) || $depth === 3) {
            return '{"left_out":"too large, or not JSON"}';
        }
        $texts = [];
        foreach ($members as $key => $member) {
            $name = array_is_list($members) ? '' : json_encode((string) $key, self::JSON) . ':';
            $texts[] = $name . self::encode($member, $depth + 1);
        }

        return sprintf(array_is_list($members) ? '[%s]' : '{%s}', implode(',', $texts));
    }

    /** @return \Generator<string> */
    private static function entriesOf(array $texts): \Generator
    {
        [$part, $bytes] = [[], 0];
        foreach ($texts as $text) {
            if ($part !== [] && (count($part) === self::MOST_MESSAGES || $bytes + strlen($text) > self::USUAL_BYTES)) {
                yield '[' . implode(',', $part) . ']';
                [$part, $bytes] = [[], 0];
            }
            $part[] = $text;
            $bytes += strlen($text);
        }
        if ($part !== []) {
            yield '[' . implode(',', $part) . ']';
        }
    }

    private function add(
        #[\SensitiveParameter]
        string $entry,
    ): string {
        $redis = $this->redis ??= $this->reconnect?->__invoke()
            ?? throw new \RedisException('The connection has failed. Give a new one to a new NotifyClient.');
        $key = "{$this->prefix}:messages";
        $node = $redis instanceof \RedisCluster ? [$key] : [];
        $redis->clearLastError();
        try {
            $id = $redis->rawCommand(...[...$node, 'XADD', $key, '*', 'data', $entry]);
        } catch (\RedisException|\RedisClusterException $error) {
            // Unless Redis has answered, a reply may be still to come, and would be taken for the next entry's.
            if ($redis->getLastError() !== $error->getMessage()) {
                $this->redis = null;
            }
            // Its trace holds the entry, and so any channel's credentials.
            throw new ($error::class)($error->getMessage());
        }

        // For some errors, phpredis only answers false.
        return is_string($id) ? $id : throw new \RedisException($redis->getLastError() ?? 'Redis did not take the entry.');
    }
}
