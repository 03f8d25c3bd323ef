<?php

// Reads the notices that have come since the last run, and says what to tell each customer. Run it every minute.
// Usage: NOTIFY_ADMIN_TOKEN=... php examples/php/notices.php ADMIN_URL CURSOR_FILE

declare(strict_types=1);

function fetchNotices(string $adminUrl, string $token, string $after): array
{
    $context = stream_context_create(['http' => [
        'header' => ["Authorization: Bearer $token"],
        'timeout' => 10,
        'follow_location' => 0,
    ]]);
    $query = http_build_query(['after' => $after, 'limit' => 500]);
    $answer = @file_get_contents(rtrim($adminUrl, '/') . "/v1/notices?$query", false, $context);
    if ($answer === false) {
        throw new RuntimeException(error_get_last()['message']);
    }

    return json_decode($answer, true, flags: JSON_THROW_ON_ERROR);
}

/** A real scheduler would look up the channel's owner, and send this by email or show it on a page, escaped. */
function describe(array $notice): ?string
{
    $channel = $notice['channel_id'] ?? 'none';
    $job = $notice['job_id'] ?? 'unknown';
    $reason = $notice['reason']['message'] ?? '';

    return match ($notice['type']) {
        'channel.failing' => "Channel $channel is not getting alerts. $reason",
        'channel.gone' => "Channel $channel is gone, and needs setting up again. $reason",
        'channel.recovered' => "Channel $channel works again.",
        'delivery.failed' => "An alert about job $job did not reach channel $channel. $reason",
        'message.rejected' => "A message about job $job was refused. $reason",
        'message.amended' => "A message about job $job needs mending. $reason",
        // Later releases may add types.
        default => null,
    };
}

// The setting may list several tokens, and any of them will do.
$token = trim(explode(',', (string) getenv('NOTIFY_ADMIN_TOKEN'))[0]);
if ($argc !== 3 || $token === '') {
    fwrite(STDERR, "Usage: NOTIFY_ADMIN_TOKEN=... php notices.php ADMIN_URL CURSOR_FILE\n");
    exit(2);
}
[, $adminUrl, $cursorFile] = $argv;

try {
    $cursor = is_file($cursorFile) ? trim(file_get_contents($cursorFile)) : '';
    do {
        $page = fetchNotices($adminUrl, $token, $cursor);
        if ($page['missed'] ?? false) {
            echo "Some notices were missed. Read the failing and gone channels from /v1/channels.\n";
        }
        foreach (array_filter(array_map('describe', $page['items'])) as $line) {
            // A reason can quote a receiver, so its control characters stay off the terminal.
            echo preg_replace('/\p{Cc}/u', ' ', $line), "\n";
        }
        // Saved only now, so that a crash repeats a notice and never skips one.
        $cursor = $page['next_cursor'] ?? '';
        file_put_contents($cursorFile, $cursor);
    } while ($page['items'] !== []);
} catch (RuntimeException | JsonException $error) {
    fwrite(STDERR, $error->getMessage() . "\n");
    exit(1);
}
