//! Infers the client side from the ranges of two ports.

/// Start of the ephemeral range, except on old systems and behind a NAT.
const FIRST_EPHEMERAL: u16 = 32_768;
const FIRST_UNPRIVILEGED: u16 = 1024;
/// Privileged clients, such as NFS's, use ports from this one to 1023.
const FIRST_RESERVED: u16 = 512;

pub fn is_ephemeral(port: u16) -> bool {
    port >= FIRST_EPHEMERAL
}

/// Returns 0 for a well-known port, 1 for a registered one and 2 for an ephemeral one.
pub fn get_port_class(port: u16) -> u8 {
    u8::from(port >= FIRST_UNPRIVILEGED) + u8::from(is_ephemeral(port))
}

/// Returns the client's side if the port ranges are unambiguous.
#[inline]
pub fn infer_client_side(ports: [u16; 2]) -> Option<usize> {
    let (low, high) = (ports[0].min(ports[1]), ports[0].max(ports[1]));
    let is_unambiguous = (low < FIRST_RESERVED && high >= FIRST_UNPRIVILEGED)
        || (low < FIRST_UNPRIVILEGED && is_ephemeral(high));
    (is_unambiguous && low != 0).then_some(usize::from(ports[1] == high))
}
