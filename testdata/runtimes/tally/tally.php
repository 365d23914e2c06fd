<?php
// A router for PHP's own server, which answers as tally.py does.
function tally(int $number, int $depth): int
{
    return $depth ? (tally($number, $depth - 1) * 31 + $depth) % 1000003 : $number;
}

echo tally((int) substr($_SERVER['REQUEST_URI'], 1), 20);
