//! What the command, the report and the Python package spell alike.

use crate::Failure;

/// `1,234,567`.
pub fn grouped(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}

/// `1 run`, `2,000 runs`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// The first few failures, each on an indented line, to end a message.
pub fn list_of_failures(failures: &[Failure]) -> String {
    const SHOWN: usize = 10;
    failures.iter().take(SHOWN).map(|failure| format!("\n  {failure}")).collect()
}
