# Puma's settings, with an application that answers as tally.py does.
def tally(number, depth) = depth.zero? ? number : ((tally(number, depth - 1) * 31) + depth) % 1_000_003

app do |env|
  body = tally(env['PATH_INFO'][1..].to_i, 20).to_s
  [200, { 'content-length' => body.size.to_s }, [body]]
end
