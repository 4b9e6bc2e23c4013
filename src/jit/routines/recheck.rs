//! What ends the process when an access fails its test under `-XX:+RecheckAccesses`. Each takes whether that held.

use super::Routine;

macro_rules! rechecks {
    ($($name:ident: $fault:literal;)*) => {$(
        pub static $name: Routine = {
            extern "C" fn entry(holds: u64) -> i64 {
                if holds == 0 {
                    eprintln!(concat!("Error: -XX:+RecheckAccesses found that compiled code ", $fault));
                    std::process::abort();
                }
                0
            }
            Routine { name: "recheck", address: || entry as *const () as usize, writes: None, may_decline: false }
        };
    )*};
}

rechecks! {
    NULL: "reaches through null";
    CLASS: "reaches into an object of the wrong class";
    BOUNDS: "reaches outside an array";
    DIVISOR: "divides by zero";
}
