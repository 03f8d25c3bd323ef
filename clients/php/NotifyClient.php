<?php

declare(strict_types=1);

namespace CronEngine;

/**
 * Sends messages to cronengine-notify through its Redis stream. It needs PHP 8.2 and phpredis 5.3.7, or later.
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
    // These are as in src/redis/replica-watch.ts, but for the patience with a replica that has gone: this client
    // does not hear from Sentinel, which takes over ten seconds to demote a primary that it has replaced.
    private const LONGEST_WAIT_MS = 500;
    private const TRIAL_MS = 100;
    private const COUNT_AGAIN_MS = 1000;
    private const TRY_AGAIN_MS = 10_000;
    private const PATIENCE_WITH_GONE_MS = 15_000;
    private const PATIENCE_WITH_CONNECTED_MS = 60_000;

    private \Redis|\RedisCluster|null $redis;
    private ?\Closure $reconnect = null;
    private readonly string $key;
    private readonly ?int $replicas;
    private bool $hasConfirmed = false;
    private ?float $missedAt = null;
    private float $lookAt = -INF;

    /**
     * A connection of your own may have any prefix, serializer or compression. None of them is used.
     * Once a \Redis has broken or timed out, it needs replacing, and this client too.
     *
     * @param ?int $replicas how many must have each entry; by default NOTIFY_REDIS_REPLICAS, or one whenever there is any
     */
    public function __construct(\Redis|\RedisCluster $redis, string $prefix = '{cronengine}', ?int $replicas = null)
    {
        $this->redis = $redis;
        $prefix = trim($prefix) === '' ? '{cronengine}' : trim($prefix);
        if (!preg_match('~^[\w{}:.-]+$~', $prefix)) {
            throw new \InvalidArgumentException('The prefix, as NOTIFY_PREFIX, may hold only letters, digits and _ { } : . -');
        }
        $this->key = "$prefix:messages";
        $given = trim((string) ($replicas ?? getenv('NOTIFY_REDIS_REPLICAS')));
        if (!preg_match('~^\d*$~', $given) || (int) $given > 100) {
            throw new \InvalidArgumentException('The replicas, as NOTIFY_REDIS_REPLICAS, must be a whole number from 0 to 100.');
        }
        $this->replicas = $given === '' ? null : (int) $given;
    }

    /**
     * Gives a client that connects again when it must.
     *
     * @param string $url redis:// or rediss://, as the service's REDIS_URL
     *
     * @throws \InvalidArgumentException for a URL, prefix or number of replicas that the service would refuse
     * @throws \RedisException if Redis cannot be reached, or refuses the login or the database
     */
    public static function connect(
        #[\SensitiveParameter]
        string $url,
        string $prefix = '{cronengine}',
        float $timeoutSeconds = 5.0,
        ?int $replicas = null,
    ): self {
        $client = new self(self::open($url, $timeoutSeconds), $prefix, $replicas);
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
     * @throws \RedisException|\RedisClusterException if Redis is away, full or refuses, or its replica does not confirm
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
        $id = $this->tryToAdd($entry);
        if (str_starts_with($this->lastError(), 'READONLY')) {
            $this->leaveDemotedPrimary();
            $id = $this->tryToAdd($entry);
        }
        if (!is_string($id)) {
            throw new \RedisException($this->lastError() ?: 'Redis did not take the entry.');
        }
        if ($this->replicas === null) {
            $this->waitForAnyReplica();
        } elseif ($this->replicas > 0) {
            $confirmed = $this->wait($this->replicas, self::LONGEST_WAIT_MS) ?? throw self::unconfirmed($this->lastError());
            if ($confirmed < $this->replicas) {
                throw self::unconfirmed("$confirmed of the {$this->replicas} required replicas confirmed the entry.");
            }
        }

        return $id;
    }

    private function tryToAdd(
        #[\SensitiveParameter]
        string $entry,
    ): mixed {
        $this->redis ??= $this->reconnect?->__invoke()
            ?? throw new \RedisException('The connection has failed. Give a new one to a new NotifyClient.');

        // Unlike rawCommand, xAdd follows a slot that has moved.
        return $this->call(fn ($redis): mixed => $redis->xAdd($this->key, '*', ['data' => $entry]));
    }

    /** phpredis would stay with it, while its name may already lead to the new primary. */
    private function leaveDemotedPrimary(): void
    {
        if ($this->reconnect !== null || $this->redis instanceof \RedisCluster) {
            $this->drop();

            return;
        }
        $this->forgetReplicas();
        $isBack = $this->call(static function (\Redis $redis): bool {
            $database = $redis->getDbNum();
            $redis->close();

            // It connects again by itself, but in version 5 always to database 0.
            return !$database || $redis->select($database);
        });
        if (!$isBack) {
            $this->drop();
        }
    }

    private function waitForAnyReplica(): void
    {
        $now = hrtime(true) / 1e6;
        if ($now < $this->lookAt) {
            return;
        }
        $counted = $this->hasConfirmed ? 1 : $this->countReplicas();
        $confirmed = $counted === 0 ? null : $this->wait(1, $counted === null ? self::TRIAL_MS : self::LONGEST_WAIT_MS);
        if ($confirmed > 0) {
            [$this->hasConfirmed, $this->missedAt] = [true, null];

            return;
        }
        $connected = $counted;
        if ($confirmed === 0) {
            $connected = $this->countReplicas();
            $missedMs = $now - ($this->missedAt ??= $now);
            if ($connected && $missedMs < self::PATIENCE_WITH_CONNECTED_MS) {
                throw self::unconfirmed("Redis's replica is connected, but did not confirm the entry in time.");
            }
            // A Cluster's old primary sends us on by itself, and the new one may well have no replica.
            if ($counted && $missedMs < self::PATIENCE_WITH_GONE_MS && $this->redis instanceof \Redis) {
                throw self::unconfirmed('Redis has just lost its replica, so a failover may be under way.');
            }
        }
        $this->hasConfirmed = false;
        $this->missedAt = $connected ? $this->missedAt : null;
        $this->lookAt = $now + ($connected === 0 ? self::COUNT_AGAIN_MS : self::TRY_AGAIN_MS);
    }

    /** Those that are connected and have their first copy, or null if Redis does not tell. */
    private function countReplicas(): ?int
    {
        $info = (string) $this->askPrimary('INFO', 'replication');

        return preg_match('~^connected_slaves:(\d+)~m', $info, $found)
            ? (int) $found[1] - preg_match_all('~^slave\d+:.*state=(?!online)~m', $info)
            : null;
    }

    /** How many replicas have the last entry, or null if Redis lacks WAIT or does not allow it. */
    private function wait(int $replicas, int $longestMs): ?int
    {
        $confirmed = $this->askPrimary('WAIT', $replicas, $longestMs);
        if (is_int($confirmed)) {
            return $confirmed;
        }

        // The exception is a demoted primary's answer.
        return preg_match('~^(NOPERM|ERR) (?!WAIT cannot be used with)~', $this->lastError())
            ? null
            : throw self::unconfirmed($this->lastError());
    }

    /** Asks on the very connection that took the last entry. One that phpredis made anew would know nothing of it. */
    private function askPrimary(string|int ...$words): mixed
    {
        $node = $this->redis instanceof \RedisCluster ? [$this->key] : [];

        return $this->call(fn ($redis): mixed => $redis->rawCommand(...$node, ...$words), [\Redis::OPT_MAX_RETRIES => 0]);
    }

    /** Runs a command without the connection's own options. Gives false if Redis answers with an error. */
    private function call(
        #[\SensitiveParameter]
        \Closure $command,
        array $options = [],
    ): mixed {
        $redis = $this->redis;
        $options += [
            \Redis::OPT_PREFIX => '',
            \Redis::OPT_SERIALIZER => \Redis::SERIALIZER_NONE,
            \Redis::OPT_COMPRESSION => \Redis::COMPRESSION_NONE,
        ];
        $before = [];
        try {
            foreach ($options as $option => $value) {
                $before[$option] = $redis->getOption($option) ?? '';
                $redis->setOption($option, $value);
            }
            $redis->clearLastError();

            return $command($redis);
        } catch (\RedisException|\RedisClusterException $error) {
            if ($redis->getLastError() === $error->getMessage()) {
                return false;
            }
            // A reply may be still to come, and would be taken for the next command's.
            $this->drop();
            // Its trace holds the entry, and so any channel's credentials.
            throw new ($error::class)($error->getMessage());
        } finally {
            foreach ($before as $option => $value) {
                $redis->setOption($option, $value);
            }
        }
    }

    private function lastError(): string
    {
        return trim($this->redis?->getLastError() ?? '');
    }

    private function drop(): void
    {
        $this->forgetReplicas();
        if ($this->redis instanceof \RedisCluster) {
            // It connects again by itself.
            $this->redis->close();
        } else {
            $this->redis = null;
        }
    }

    private function forgetReplicas(): void
    {
        [$this->hasConfirmed, $this->missedAt, $this->lookAt] = [false, null, -INF];
    }

    private static function unconfirmed(string $why): \RedisException
    {
        return new \RedisException("$why It may have taken effect; sending it again is safe.");
    }
}
