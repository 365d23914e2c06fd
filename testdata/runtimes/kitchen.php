<?php
// usage: kitchen.php lock|garbage
//
// A restaurant with one planted trouble. It prints a line once that has begun.

ini_set('memory_limit', '1G');

class Oven
{
    public static function bake(): void
    {
        usleep(30000); // line: bake
    }

    public static function take(): void
    {
        $door = fopen('oven.lock', 'c');
        flock($door, LOCK_EX); // line: oven
        self::bake();
        fclose($door);
        usleep(1000);
    }
}

function stack_plates(array $kept): void
{
    $copy = $kept;
    unset($copy);
    gc_collect_cycles(); // line: plates
}

if ($argv[1] === 'lock') {
    $others = [proc_open([PHP_BINARY, __FILE__, 'cook'], [], $pipes)];
}
$kept = $argv[1] === 'garbage' ? array_map(fn ($number) => (object) [$number], range(1, 300000)) : [];
echo "open\n";
for ($end = time() + 5; time() < $end;) {
    $kept ? stack_plates($kept) : Oven::take();
}
