<?php

declare(strict_types=1);

require_once __DIR__ . '/../../clients/php/NotifyClient.php';

/** A Redis URL as Predis's parameters. Given the URL itself, Predis would sign in without decoding its password. */
function redisParameters(string $url): array
{
    return CronEngine\NotifyClient::parseUrl($url);
}
