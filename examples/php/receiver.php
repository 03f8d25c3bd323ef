<?php

// Receives webhooks. Serve it over HTTPS, with the channel's secret in WEBHOOK_SECRET.

declare(strict_types=1);

function answer(int $status, string $text): never
{
    http_response_code($status);
    header('Content-Type: text/plain; charset=utf-8');
    exit($text);
}

// An unset secret must not become an empty key, which anyone could sign with.
$secrets = array_filter([(string) getenv('WEBHOOK_SECRET'), (string) getenv('WEBHOOK_PREVIOUS_SECRET')], 'strlen');
if ($secrets === []) {
    answer(500, 'WEBHOOK_SECRET is not set.');
}

$body = file_get_contents('php://input');
$timestamp = $_SERVER['HTTP_X_CRONENGINE_TIMESTAMP'] ?? '';
$signature = $_SERVER['HTTP_X_CRONENGINE_SIGNATURE'] ?? '';

$isSignedWith = fn (string $secret): bool
    => hash_equals('v1=' . hash_hmac('sha256', "$timestamp.$body", $secret), $signature);
if (array_filter($secrets, $isSignedWith) === []) {
    answer(401, 'The signature is wrong.');
}
if (abs(time() - (int) $timestamp) > 300) {
    answer(401, 'The timestamp is more than five minutes off.');
}

$event = json_decode($body, true, flags: JSON_THROW_ON_ERROR);

// In production, use a unique column in your database, written together with the work.
$marker = sys_get_temp_dir() . '/cronengine-' . hash('sha256', $event['id']);
if (file_exists($marker)) {
    answer(200, 'Already handled.');
}
error_log("{$event['id']} {$event['type']} " . json_encode($event['job']['name'], JSON_UNESCAPED_UNICODE));
touch($marker);

answer(200, 'Handled.');
