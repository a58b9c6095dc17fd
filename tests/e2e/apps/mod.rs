//! Groups, waits and software deployment.
