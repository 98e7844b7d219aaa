//! Decides which host of a flow is the initiator, and whether the other one answered.
//!
//! Evidence is used in order of strength, as soon as it is available:
//!
//! 1. `evidence` reads each row's flags, state and explicit direction. Where they are silent, it
//!    drops a port that is unmistakably a client's, which bounds the number of entries.
//! 2. `service_ports` drops further client ports during aggregation, by their fan-out.
//! 3. `pairing` groups the aggregated rows into `conversations`, has `clients` rank the two sides
//!    of each by time, fan-out and port range, and orients the rows from client to server.

mod clients;
mod conversations;
mod evidence;
mod pairing;
mod ports;
mod service_ports;

pub(super) use self::evidence::{
    FlowEnds, get_direction_flags, infer_row_evidence, is_continuation, is_reversed,
};
pub use self::pairing::{Flows, orient_flows};
pub(super) use self::service_ports::resolve_service_ports;
