//! Sleeps in a function of a module.
mod queue {
    #[inline(never)]
    pub fn pop() {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
}

fn main() {
    queue::pop();
}
