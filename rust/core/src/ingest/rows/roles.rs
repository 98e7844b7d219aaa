//! The roles of a log's columns.

/// The meaning of a column. `files/layouts/` documents each role.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Role {
    Source,
    Target,
    FallbackSource,
    FallbackTarget,
    SourcePort,
    TargetPort,
    Protocol,
    Service,
    Time,
    Day,
    Last,
    Count,
    State,
    Action,
    Direction,
    TcpFlags,
    ReplyTcpFlags,
    Replies,
    Packets,
    Bytes,
    TotalBytes,
    ReplyBytes,
    Duration,
    End,
    IcmpType,
    HexTcpFlags,
    Reporter,
    ConnectionDirection,
    Observer,
    Timing,
    FallbackSourcePort,
    FallbackTargetPort,
    FallbackProtocol,
    FallbackTime,
    SecondFallbackTime,
    FallbackAction,
    FallbackReplies,
    FallbackBytes,
    FallbackReplyBytes,
    FallbackEnd,
    // Columns that only a format's rewrites read.
    Operand0,
    Operand1,
    Operand2,
    Operand3,
    Operand4,
    Operand5,
    Operand6,
    Operand7,
    Operand8,
}
pub const ROLE_COUNT: usize = Role::Operand8 as usize + 1;

/// A bit mask, indexed by `Role`.
pub type RoleSet = u64;

/// The roles that exchange their meanings when a row's two directions do.
pub const OPPOSITE_ROLES: [[Role; 2]; 4] = [
    [Role::Source, Role::Target],
    [Role::SourcePort, Role::TargetPort],
    [Role::Packets, Role::Replies],
    [Role::Bytes, Role::ReplyBytes],
];

impl Role {
    /// The roles that are parsed into fields. The others are rarely needed, and are read as cells.
    #[rustfmt::skip]
    pub const PARSED: [Self; 21] = {
        use Role::*;
        [
            Source, Target, SourcePort, TargetPort, Protocol, Time, Last, End, Duration, Count,
            Replies, Packets, Bytes, TotalBytes, ReplyBytes, State, Action, Direction, TcpFlags,
            ReplyTcpFlags, Observer,
        ]
    };

    pub fn from_index(index: u8) -> Option<Self> {
        // SAFETY: the enum is `repr(u8)`, and its discriminants are `0..ROLE_COUNT`.
        (usize::from(index) < ROLE_COUNT).then(|| unsafe { std::mem::transmute::<u8, Self>(index) })
    }

    /// Returns the role whose column is read where this one's has no value.
    #[inline]
    pub fn get_fallback(self) -> Option<Self> {
        Some(match self {
            Self::Source => Self::FallbackSource,
            Self::Target => Self::FallbackTarget,
            Self::SourcePort => Self::FallbackSourcePort,
            Self::TargetPort => Self::FallbackTargetPort,
            Self::Protocol => Self::FallbackProtocol,
            Self::Time => Self::FallbackTime,
            Self::Action => Self::FallbackAction,
            Self::Replies => Self::FallbackReplies,
            Self::Bytes => Self::FallbackBytes,
            Self::ReplyBytes => Self::FallbackReplyBytes,
            Self::End => Self::FallbackEnd,
            Self::FallbackTime => Self::SecondFallbackTime,
            _ => return None,
        })
    }

    /// Returns the corresponding role of the other direction, or else this one.
    pub fn get_opposite(self) -> Self {
        let pair = OPPOSITE_ROLES.iter().find(|pair| pair.contains(&self));
        pair.map_or(self, |pair| pair[usize::from(pair[0] == self)])
    }

    #[inline]
    pub fn is_in(self, roles: RoleSet) -> bool {
        roles >> self as u32 & 1 != 0
    }
}
