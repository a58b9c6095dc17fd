//! Every limit on a plugin, with its reason. The two on a plugin's file,
//! [`MAX_BYTES`](cresset_pack::file::MAX_BYTES) and
//! [`MAX_MANIFEST_BYTES`](cresset_pack::file::MAX_MANIFEST_BYTES), are where it is read.

use std::time::Duration;

use serde::Deserialize;

const MIB: u64 = 1 << 20;

macro_rules! limits {
    ($($(#[doc = $doc:literal])* $name:ident = $default:expr,)*) => {
        /// The limits on one invocation that an operator can change.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub struct Limits {
            $($(#[doc = $doc])* pub $name: u64,)*
        }

        impl Default for Limits {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        /// The limits that one part of a policy sets.
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct LimitChanges {
            $($(#[doc = $doc])* pub $name: Option<u64>,)*
        }

        impl Limits {
            pub(crate) fn with(self, changes: &LimitChanges) -> Self {
                Self { $($name: changes.$name.unwrap_or(self.$name),)* }
            }
        }
    };
}

limits! {
    /// All of an instance's memories and tables together. Python needs about
    /// 40 MiB, and a group of 100,000 members builds its template in memory.
    memory_bytes = 256 * MIB,
    /// Processor time, with what the host spends decoding the plugin's calls.
    /// Waiting is free. Generating an RSA key takes a few seconds.
    cpu_milliseconds = 20_000,
    /// What one call or result may hand to the host, which must copy it.
    call_bytes = 32 * MIB,
    /// Calls to the host. Each may cost a request to the cloud.
    calls = 100_000,
    /// An action's journal, which is stored and read back whole after a crash.
    journal_bytes = 64 * MIB,
    /// Private data, metadata and attributes, each. They stay in the store.
    data_bytes = 4 * MIB,
    /// Log and progress lines, which fill the operator's disk.
    log_lines = 1_000,
}

/// The instance's call stack. The host's side of each call runs on the same fiber,
/// in what is left of [`FIBER_STACK_BYTES`].
pub const GUEST_STACK_BYTES: usize = 512 << 10;
pub const FIBER_STACK_BYTES: usize = 2 << 20;

/// Each memory reserves 4 GiB of address space, however little it uses.
pub const MEMORIES: usize = 4;
/// Instances and tables cost host memory that `memory_bytes` does not count.
/// A Python component links a few dozen modules.
pub const INSTANCES: usize = 256;
pub const TABLES: usize = 64;
/// The entries of one table.
pub const TABLE_ELEMENTS: usize = 1_000_000;
/// The instance pool has room for so many, which counts against a cap on the process's data.
/// A plugin that needs more runs outside it.
pub const POOL_TABLE_ELEMENTS: usize = 16_384;
/// Live handles to WASI streams and timers, which the host tracks.
pub const HANDLES: usize = 4_096;

/// The nesting of a plugin's JSON. The store reads 128 levels back, and a value
/// is wrapped in a few more when it is stored.
pub const JSON_DEPTH: usize = 100;
/// The values in one JSON text. Two bytes of text can become 72 in the host.
pub const JSON_VALUES: usize = 2_000_000;

/// Random bytes in one call. The host cannot be interrupted while it makes them.
pub const RANDOM_BYTES: u64 = 65_536;
/// One write to standard output or error, and the longest line logged from them.
pub const STREAM_BYTES: usize = 4_096;

/// How long an instance runs before it lets other tasks have the thread.
pub const SLICE: Duration = Duration::from_millis(2);
/// The processor time after which an instance queues for each further slice, so
/// that any number of busy instances leave threads free for other work.
pub const BURST: Duration = Duration::from_millis(5);

/// Compilation cannot be interrupted or metered, so a third party's component
/// is compiled in a child process with these bounds. Python needs about a
/// processor-minute and 1 GiB.
pub const COMPILE_CPU_SECONDS: u64 = 600;
pub const COMPILE_TIME: Duration = Duration::from_secs(900);
pub const COMPILE_MEMORY_BYTES: u64 = 4096 * MIB;
pub const MACHINE_CODE_BYTES: usize = 512 << 20;
/// How many such processes run at once for projects' own plugins, and how many for the others.
pub const COMPILERS: usize = 2;

/// The revocations by one project that outlast their plugins. Every host holds them all.
pub const REVOCATIONS: usize = 100;

/// Each request is compared with every route, and an operator must be able to read them all.
pub const ROUTES: usize = 256;
pub const TYPES: usize = 256;
pub const OBJECT_KINDS: usize = 64;
/// The nesting of property schemas, which the host walks by recursion.
pub const SCHEMA_DEPTH: usize = 16;
/// Names of plugins, types, properties and the like, which go into keys and messages.
pub const NAME_BYTES: usize = 128;
/// A request's path, and its query.
pub const PATH_BYTES: usize = 4_096;
pub const QUERY_BYTES: usize = 16_384;

/// A size for a message: `256 MiB`, or `1000 bytes`.
pub fn size(bytes: u64) -> String {
    match bytes % MIB {
        0 => format!("{} MiB", bytes / MIB),
        _ => format!("{bytes} bytes"),
    }
}
