<?php

declare(strict_types=1);

/** A failed run and then a good one. The channel hears of the failure and the recovery. */
function sampleReports(string $channel): array
{
    $job = [
        'id' => 9,
        'name' => 'Sauvegarde générale',
        'url' => 'https://example.com/tasks/backup',
        'history_url' => 'https://cronengine.com/jobs/history?id=9',
    ];
    // A scheduler would use the primary keys of its runs.
    $runId = (int) (microtime(true) * 1000);
    $runs = [
        // An error often quotes a response, which need not be UTF-8. This one is Latin-1.
        ['id' => $runId, 'success' => 0, 'http_status' => 503, 'duration_ms' => 812.4, 'error' => "Serveur occup\xE9"],
        ['id' => $runId + 1, 'success' => 1, 'http_status' => 200, 'duration_ms' => 240.1],
    ];

    return array_map(fn (array $run): array => [
        'job' => $job,
        'run' => $run + ['fired_at' => time()],
        'notify' => [['channel' => $channel, 'on' => ['job.failed', 'job.recovered'], 'threshold' => 1]],
    ], $runs);
}
