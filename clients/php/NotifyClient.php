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
    private const MOST_BYTES = 1024 * 1024;
    // Small entries are read sooner, and hold up Redis less.
    private const USUAL_BYTES = 200_000;
    // The service keeps 8,192 characters of an error, which is never more than this.
    private const MOST_ERROR_BYTES = 4 * 8193;
    private const JSON = JSON_INVALID_UTF8_SUBSTITUTE | JSON_UNESCAPED_SLASHES | JSON_UNESCAPED_UNICODE;

    private \Redis|\RedisCluster|null $redis;
    private ?\Closure $reconnect = null;

    /**
     * A connection of your own may have any prefix, serializer or compression. None of them is used.
     * Once it has broken or timed out, it needs replacing, and this client too.
     */
    public function __construct(\Redis|\RedisCluster $redis, private readonly string $prefix = '{cronengine}')
    {
        $this->redis = $redis;
    }

    /**
     * Gives a client that connects again when it must.
     *
     * @param string $url redis:// or rediss://, as the service's REDIS_URL
     *
     * @throws \RedisException if Redis cannot be reached, or refuses the login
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

    private static function open(
        #[\SensitiveParameter]
        string $url,
        float $timeoutSeconds,
    ): \Redis {
        $parts = parse_url(trim($url));
        $scheme = strtolower($parts['scheme'] ?? '');
        if (!isset($parts['host']) || !in_array($scheme, ['redis', 'rediss'], true) || !preg_match('~^/?\d*$~', $parts['path'] ?? '')) {
            throw new \InvalidArgumentException('The URL must be like redis://user:password@host:6379/0, with its password percent-encoded.');
        }
        $redis = new \Redis();
        $host = $scheme === 'rediss' ? "tls://{$parts['host']}" : trim($parts['host'], '[]');
        $redis->connect($host, $parts['port'] ?? 6379, $timeoutSeconds, null, 0, $timeoutSeconds);
        $database = (int) ltrim($parts['path'] ?? '', '/');
        try {
            $login = array_filter([$parts['user'] ?? '', $parts['pass'] ?? ''], fn (string $part): bool => $part !== '');
            $isReady = ($login === [] || $redis->auth(array_map('rawurldecode', array_values($login))))
                && ($database === 0 || $redis->select($database));
        } catch (\RedisException $error) {
            // Its trace holds the password.
            throw new \RedisException($error->getMessage());
        }

        return $isReady ? $redis : throw new \RedisException($redis->getLastError() ?? 'Redis refused the login.');
    }

    /**
     * Sends one message or a list of any length, in order. After an error of Redis, sending them all again is safe.
     *
     * @return list<string> the ids of the stream's entries
     *
     * @throws \InvalidArgumentException|\JsonException for a message that cannot be sent; none has then been
     * @throws \RedisException|\RedisClusterException if Redis is away, full or refuses
     */
    public function send(
        #[\SensitiveParameter]
        array $messages,
    ): array {
        // A list that has been filtered keeps its numbers as keys.
        $isList = array_filter(array_keys($messages), 'is_string') === [];
        $texts = [];
        foreach ($isList ? $messages : [$messages] as $key => $message) {
            // JSON_THROW_ON_ERROR would put the message, and so any channel's credentials, in the trace.
            $texts[] = $text = json_encode(self::withShortError($message), self::JSON)
                ?: throw new \JsonException(json_last_error_msg() . " (message $key)");
            if (strlen($text) > self::MOST_BYTES) {
                throw new \InvalidArgumentException("Message $key is larger than 1 MiB.");
            }
        }

        $ids = [];
        foreach (self::entriesOf($texts) as $entry) {
            $ids[] = $this->add($entry);
        }

        return $ids;
    }

    /** An error can be a whole page. */
    private static function withShortError(mixed $message): mixed
    {
        if (is_array($message) && is_array($message['event'] ?? null)) {
            return array_replace($message, ['event' => self::withShortError($message['event'])]);
        }
        if (is_array($message) && is_array($message['run'] ?? null) && is_string($message['run']['error'] ?? null)) {
            $error = substr($message['run']['error'], 0, self::MOST_ERROR_BYTES);

            return array_replace($message, ['run' => array_replace($message['run'], ['error' => $error])]);
        }

        return $message;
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
