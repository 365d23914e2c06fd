# usage: witness.rb [asleep]
#
# Sleeps in many kinds of place, and prints Ruby's own backtrace of each as a folded stack, with only
# the frames of its own files. With "asleep" it only starts threads that sleep for good.
SLEEP_LINE = 17
IN_C = %w[each times new map eval resume].freeze

# A backtrace gives a method that is written in C the place of its caller.
def pause(seconds = 0.002)
  places = caller_locations.select { |place| place.path =~ /(witness|made_\d+)\.rb\z/ }
  frames = places.reject { |place| IN_C.include?(place.base_label) }.map do |place|
    "#{place.label.sub(/\w+[#.]/, '')}:#{File.basename(place.path)}:#{place.lineno}"
  end
  $stdout.write("#{[*frames.reverse, "pause:witness.rb:#{SLEEP_LINE}"].join(';')}\n")
  $stdout.flush
  # Twice, as some virtual machines withhold a switch now and then.
  sleep(seconds) && sleep(seconds)
end

# An order that takes its time.
class Order
  def initialize
    pause
  end
end

def descend(depth, seconds = 0.002)
  depth.positive? ? descend(depth - 1, seconds) : pause(seconds)
end

def 数える_with_a_name_that_is_too_long_to_be_embedded
  [1].each do
    [2].map { pause }
  end
end

def generate(number, body = '')
  eval("#{body}def made_#{number} = pause; made_#{number}", binding, "made_#{number}.rb")
  Object.remove_method("made_#{number}")
end

if ARGV.any?
  threads = Array.new(20) { |number| Thread.new { descend(number % 5, 600) } }
  threads.each(&:join)
end
Queue.new.then { |queue| Thread.new { IO.select(nil, nil, nil, 0.1) || queue.close } && queue.pop }
Order.new
descend(40)
数える_with_a_name_that_is_too_long_to_be_embedded
Thread.new { descend(2) }.join
Fiber.new { descend(1) }.resume
generate(99, "a = [1, ARGV.size]\n\n" * 200)
(100..160).each do |number|
  generate(number, "\n" * (number % 7))
  GC.start if (number % 10).zero?
end
