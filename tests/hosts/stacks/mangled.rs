//! Computes in a method, then waits until standard input is closed.
use std::io::Read;

mod shop {
    pub struct Basket(pub u64);

    impl Basket {
        #[inline(never)]
        pub fn weigh(&mut self) {
            for turn in 0..200_000_000 {
                unsafe { std::ptr::write_volatile(&mut self.0, turn) };
            }
        }
    }
}

fn main() {
    shop::Basket(0).weigh();
    println!("ready");
    std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
}
