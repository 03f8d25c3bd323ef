<?php

// Reports runs through the Redis stream, with phpredis.
// Usage: REDIS_URL=redis://... php examples/php/producer-stream.php CHANNEL_ID

declare(strict_types=1);

require __DIR__ . '/../../clients/php/NotifyClient.php';
require __DIR__ . '/reports.php';

$notify = CronEngine\NotifyClient::connect(getenv('REDIS_URL') ?: 'redis://127.0.0.1:6379', (string) getenv('NOTIFY_PREFIX'));
echo 'Added ', implode(', ', $notify->send(sampleReports($argv[1] ?? 'dev'))), "\n";
