//! Plans, schedules and journals stack operations.
