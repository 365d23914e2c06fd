# usage: kitchen.rb mutex|gvl
#
# A restaurant with one planted trouble. It prints a line once that has begun.
OVEN = Mutex.new

def bake
  sleep(0.03) # line: bake
end

def use_oven
  OVEN.synchronize { bake } # line: oven
  sleep(0.001)
end

def knead
  turns = 0
  turns += 1 while turns < 100_000 # line: knead
end

def greet
  sleep(0.001) # line: greet
end

cooks = ARGV[0] == 'mutex' ? %i[use_oven use_oven use_oven] : %i[knead greet]
threads = cooks.map { |work| Thread.new { loop { send(work) } } }
$stdout.puts('open')
$stdout.flush
threads.each(&:join)
