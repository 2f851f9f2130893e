//! What a peer and the signalling server say, each in one binary WebSocket message.
//!
//! A peer first sends the version and its token, and from then on a peer's number and a frame for that peer.

use crate::frames::MAX_FRAME;

pub const PATH: &str = "/signal";
pub const VERSION: u8 = 1;
pub const MAX_PACKET: usize = MAX_FRAME + 5;

pub type Seat = u32;

pub fn knock(token: [u8; 32]) -> Vec<u8> {
    [&[VERSION][..], &token].concat()
}

pub fn addressed(to: Seat, frame: &[u8]) -> Vec<u8> {
    [&to.to_be_bytes(), frame].concat()
}

pub fn address_of(packet: &[u8]) -> Option<(Seat, &[u8])> {
    packet.split_first_chunk().map(|(seat, frame)| (Seat::from_be_bytes(*seat), frame))
}

/// From the server: a kind, a peer's number, and the rest.
#[derive(Debug, PartialEq)]
pub enum Notice<'a> {
    /// Also sent now and then, to show that the server is there.
    Welcome,
    Present(Seat),
    Joined(Seat),
    Left(Seat),
    From(Seat, &'a [u8]),
    Refused(&'a str),
}

impl<'a> Notice<'a> {
    pub fn encode(&self) -> Vec<u8> {
        let (kind, seat, rest): (u8, Seat, &[u8]) = match *self {
            Self::Welcome => (0, 0, &[]),
            Self::Present(seat) => (1, seat, &[]),
            Self::Joined(seat) => (2, seat, &[]),
            Self::Left(seat) => (3, seat, &[]),
            Self::From(seat, frame) => (4, seat, frame),
            Self::Refused(why) => (5, 0, why.as_bytes()),
        };
        [&[kind][..], &seat.to_be_bytes(), rest].concat()
    }

    pub fn decode(packet: &'a [u8]) -> Option<Self> {
        let (kind, rest) = packet.split_first()?;
        let (seat, rest) = address_of(rest)?;
        Some(match kind {
            0 => Self::Welcome,
            1 => Self::Present(seat),
            2 => Self::Joined(seat),
            3 => Self::Left(seat),
            4 => Self::From(seat, rest),
            5 => Self::Refused(str::from_utf8(rest).ok()?),
            _ => return None,
        })
    }
}
