<?php
// usage: witness.php [asleep]
//
// Sleeps in many kinds of place, and prints PHP's own backtrace of each as a folded stack, without
// built-in functions. With "asleep" it sleeps once, for good.

namespace Shop;

const SLEEP_LINE = 25;

function pause(int $us = 2000): int
{
    $frames = [];
    $place = ['file' => __FILE__, 'line' => SLEEP_LINE];
    foreach ([...debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS), []] as $call) {
        $name = $call['function'] ?? 'require';
        if (isset($place['file'])) {
            $file = basename($place['file']);
            $name = $name === 'require' ? $file : (isset($call['class']) ? "$call[class]::$name" : $name);
            $frames[] = "$name:$file:$place[line]";
        }
        $place = $call;
    }
    echo implode(';', array_reverse($frames)), "\n";
    usleep($us);
    return 0;
}

class Order
{
    public function __construct()
    {
        pause();
    }

    public static function descend(int $depth, int $us = 2000): int
    {
        return $depth ? self::descend($depth - 1, $us) : pause($us);
    }
}

function produce(): \Generator
{
    yield pause();
}

function compare(): int
{
    return pause();
}

if ($argc > 1) {
    Order::descend(3, 600000000);
}
time_nanosleep(0, 100000000);
new Order();
Order::descend(40);
iterator_to_array(produce());
$pair = [1, 2];
usort($pair, 'Shop\compare');
for ($number = 100; $number < 200; $number++) {
    file_put_contents("page_$number.php", '<?php' . str_repeat("\n", 1 + $number % 7) . '\Shop\pause(1000);');
    require "page_$number.php";
}
