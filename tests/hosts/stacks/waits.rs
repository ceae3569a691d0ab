// Parks threads on a Condvar, with and without a timeout, until standard input is closed.
use std::sync::{Condvar, Mutex};
use std::time::Duration;

fn park(name: &str, wait: fn(&Mutex<()>, &Condvar)) {
    let thread = std::thread::Builder::new().name(name.into());
    thread
        .spawn(move || loop {
            wait(&Mutex::new(()), &Condvar::new())
        })
        .unwrap();
}

fn main() {
    park("plain", |lock, change| drop(change.wait(lock.lock().unwrap())));
    park("timed", |lock, change| {
        drop(change.wait_timeout(lock.lock().unwrap(), Duration::from_secs(600)))
    });
    println!("ready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
}
