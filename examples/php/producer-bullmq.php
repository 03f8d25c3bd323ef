<?php

// Reports runs straight into Redis. It needs taskforcesh/bullmq-php 2, installed with Composer in this folder.
// Usage: REDIS_URL=... php examples/php/producer-bullmq.php CHANNEL_ID

declare(strict_types=1);

use BullMQ\Queue;

require __DIR__ . '/vendor/autoload.php';
require __DIR__ . '/redis-parameters.php';
require __DIR__ . '/reports.php';

if ($argc !== 2) {
    fwrite(STDERR, "Usage: php producer-bullmq.php CHANNEL_ID\n");
    exit(2);
}

// The client does not check that its json_encode worked, so one byte that is not UTF-8 would lose the whole array.
$json = json_encode(sampleReports($argv[1]), JSON_INVALID_UTF8_SUBSTITUTE | JSON_THROW_ON_ERROR);

$inbox = new Queue('inbox', [
    'connection' => redisParameters(getenv('REDIS_URL') ?: 'redis://127.0.0.1:6379'),
    'prefix' => getenv('NOTIFY_PREFIX') ?: '{cronengine}',
]);
// A job holds a tick's reports, few enough to stay within 8 MiB. It takes no options: the fleet owns retries.
foreach (array_chunk(json_decode($json, true), 100) as $reports) {
    $job = $inbox->add('reports', $reports);
    echo "Added inbox job {$job->id}.\n";
}
$inbox->close();
