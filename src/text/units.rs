//! Quantities as people read them.

use std::time::Duration;

/// `61 B`, `1.5 KiB`, `8.0 MiB`.
pub fn size(bytes: usize) -> String {
    match bytes {
        0..1024 => format!("{bytes} B"),
        1024..0x10_0000 => format!("{:.1} KiB", bytes as f64 / 1024.0),
        _ => format!("{:.1} MiB", bytes as f64 / 1_048_576.0),
    }
}

/// `0.4 ms`, `12 ms`, `1.5 s`, `2 min 05 s`.
pub fn duration(elapsed: Duration) -> String {
    match elapsed.as_millis() {
        0 => format!("{:.1} ms", elapsed.as_secs_f64() * 1000.0),
        millis @ 1..1000 => format!("{millis} ms"),
        1000..60_000 => format!("{:.1} s", elapsed.as_secs_f64()),
        3_600_000 | 7_200_000..172_800_000 => format!("{} h", elapsed.as_secs() / 3600),
        172_800_000.. => format!("{} days", elapsed.as_secs() / 86_400),
        _ => format!(
            "{} min {:02} s",
            elapsed.as_secs() / 60,
            elapsed.as_secs() % 60
        ),
    }
}

/// `1 item`, `2 items`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
