//! What a log shows in brackets before each message.

use std::fs;

use chrono::{Local, Utc};
use rjvm_runtime::model::clock;
use tracing::{Level, Metadata};

pub type Decorator = fn(&Metadata) -> String;

const TIME: &str = "%Y-%m-%dT%H:%M:%S%.3f%z";

/// The long and the short name of each. Readers of HotSpot's logs expect this order, whichever the option has.
const DECORATORS: [([&str; 2], Decorator); 12] = [
    (["time", "t"], |_| Local::now().format(TIME).to_string()),
    (["utctime", "utc"], |_| Utc::now().format(TIME).to_string()),
    (["uptime", "u"], |_| format!("{:.3}s", clock::uptime().as_secs_f64())),
    (["timemillis", "tm"], |_| format!("{}ms", clock::current_time_millis())),
    (["uptimemillis", "um"], |_| format!("{}ms", clock::uptime().as_millis())),
    (["timenanos", "tn"], |_| format!("{}ns", clock::nano_time())),
    (["uptimenanos", "un"], |_| format!("{}ns", clock::uptime().as_nanos())),
    (["hostname", "hn"], |_| read_host_name()),
    (["pid", "p"], |_| std::process::id().to_string()),
    // SAFETY: gettid has no preconditions.
    (["tid", "ti"], |_| unsafe { libc::gettid() }.to_string()),
    (["level", "l"], |metadata| match *metadata.level() {
        Level::WARN => "warning".into(),
        level => level.as_str().to_lowercase(),
    }),
    (["tags", "tg"], |metadata| metadata.target().replace('+', ",")),
];

pub fn read_host_name() -> String {
    fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().into()
}

/// The decorators in a list of names.
pub fn parse(list: &str) -> Result<Vec<Decorator>, String> {
    let list = list.to_ascii_lowercase();
    let requested: Vec<_> = list.split(',').filter(|&name| name != "none").collect();
    if let Some(name) = requested.iter().find(|name| !DECORATORS.iter().any(|(names, _)| names.contains(name))) {
        return Err(format!("'{name}' is not a log decorator. -Xlog:help lists them."));
    }
    let rows = DECORATORS.into_iter().filter(|(names, _)| names.iter().any(|name| requested.contains(name)));
    Ok(rows.map(|(_, decorator)| decorator).collect())
}
