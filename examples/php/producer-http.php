<?php

// Reports runs over HTTP, with nothing but PHP itself.
// Usage: NOTIFY_ADMIN_TOKEN=... php examples/php/producer-http.php ADMIN_URL CHANNEL_ID

declare(strict_types=1);

require __DIR__ . '/reports.php';

/** Gives the receipts, or throws. Sending the same messages again is safe. */
function sendMessages(string $adminUrl, string $token, array $messages): array
{
    $context = stream_context_create(['http' => [
        'method' => 'POST',
        'header' => ["Authorization: Bearer $token", 'Content-Type: application/json'],
        'content' => json_encode($messages, JSON_INVALID_UTF8_SUBSTITUTE | JSON_THROW_ON_ERROR),
        'timeout' => 10,
        'follow_location' => 0,
        'ignore_errors' => true,
    ]]);
    $stream = @fopen(rtrim($adminUrl, '/') . '/v1/messages', 'r', false, $context);
    if ($stream === false) {
        throw new RuntimeException(error_get_last()['message']);
    }
    $statusLine = stream_get_meta_data($stream)['wrapper_data'][0];
    $answer = json_decode(stream_get_contents($stream), true);

    return $answer['receipts'] ?? throw new RuntimeException("$statusLine: " . ($answer['detail'] ?? 'no receipts'));
}

// The setting may list several tokens, and any of them will do.
$token = trim(explode(',', (string) getenv('NOTIFY_ADMIN_TOKEN'))[0]);
if ($argc !== 3 || $token === '') {
    fwrite(STDERR, "Usage: NOTIFY_ADMIN_TOKEN=... php producer-http.php ADMIN_URL CHANNEL_ID\n");
    exit(2);
}

try {
    $receipts = sendMessages($argv[1], $token, sampleReports($argv[2]));
} catch (RuntimeException $error) {
    fwrite(STDERR, $error->getMessage() . "\n");
    exit(1);
}
foreach ($receipts as $receipt) {
    echo $receipt['status'], ': ', $receipt['reason']['message'] ?? $receipt['event_id'], "\n";
}
exit(in_array('rejected', array_column($receipts, 'status'), true) ? 1 : 0);
