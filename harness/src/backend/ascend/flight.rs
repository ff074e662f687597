//! One packet between sending and its result, with the two buffers that the decoder holds.

use bytemuck::Zeroable;

use super::abi;
use super::abi::{FrameInfo, PictureInfo, Stream};
use super::memory::Buffer;
use super::runtime::Media;
use super::surface::Surface;
use crate::device::decode::{DecodeError, Layout, Output, Packet, Role};

/// Poisoned bytes on each side of a picture. A multiple of the allocator's alignment.
const GUARD: usize = 256;

pub struct Flight<'a> {
    pub packet: Packet,
    surface: Surface,
    poison: u8,
    input: Buffer<'a>,
    output: Buffer<'a>,
}

impl<'a> Flight<'a> {
    /// Uploads the packet and poisons its output, in the buffers of `landed` if they will do.
    pub fn prepare(
        media: &'a Media,
        mut packet: Packet,
        layout: Layout,
        poison: u8,
        landed: Option<Self>,
    ) -> Result<Self, DecodeError> {
        packet.display &= packet.role != Role::Withheld;
        let surface = Surface::new(packet.sequence.shape, layout)?;
        let (input, output) = landed.map(|flight| (flight.input, flight.output)).unzip();
        let mut input = Buffer::at_least(media, packet.bytes.len(), input)?;
        input.write(&packet.bytes)?;
        let guarded = surface.size() + 2 * GUARD;
        let mut output = Buffer::at_least(media, guarded, output)?;
        output.fill(poison, guarded)?;
        Ok(Self { packet, surface, poison, input, output })
    }

    fn picture_address(&self) -> u64 {
        self.output.address() + GUARD as u64
    }

    /// The arguments that send it. A width and height of 0 ask for no scaling.
    pub fn request(&self) -> (Stream, PictureInfo) {
        let stream = Stream {
            end_of_frame: 1,
            need_display: self.packet.display.into(),
            pts: self.packet.index,
            len: self.packet.bytes.len() as u32,
            addr: self.input.address(),
            ..Zeroable::zeroed()
        };
        let picture = PictureInfo {
            width_stride: self.surface.width_stride as u32,
            height_stride: self.surface.height_stride as u32,
            pixel_format: self.surface.format,
            vir_addr: self.picture_address(),
            buffer_size: self.surface.size() as u32,
            ..Zeroable::zeroed()
        };
        (stream, picture)
    }

    /// Reads the result. A second field or a withheld picture has no output of its own.
    pub fn land(&self, info: &FrameInfo, stream: &Stream) -> Result<Option<Output>, DecodeError> {
        let packet = &self.packet;
        let broken = |what: &str| DecodeError::Broken(format!("picture {} {what}", packet.index));
        let address = info.virt_addr[0];
        let own_output = address == self.picture_address() || (address == 0 && !packet.display);
        if !own_output || stream.addr != self.input.address() {
            return Err(broken("came back with another packet's buffer"));
        }
        if self.input.read(packet.bytes.len())? != packet.bytes {
            return Err(broken("came back with its input changed"));
        }
        let size = self.surface.size();
        let guarded = self.output.read(size + 2 * GUARD)?;
        let (before, rest) = guarded.split_at(GUARD);
        let (picture, after) = rest.split_at(size);
        let untouched = |bytes: &[u8]| bytes.iter().all(|&byte| byte == self.poison);
        if !untouched(before) || !untouched(after) {
            return Err(broken("was written outside its buffer"));
        }
        if !packet.display && !untouched(picture) {
            return Err(broken("was written although it was sent without display"));
        }
        Ok(match (packet.role, info.frame_flag) {
            (Role::Withheld, _) | (Role::SecondField, abi::FLAG_SECOND_FIELD) => None,
            (Role::Frame, abi::FLAG_DECODED) if packet.display => {
                Some(Output::Frame(self.surface.frame(info, picture).map_err(|what| broken(&what))?))
            }
            (Role::Frame, abi::FLAG_DECODED) => Some(Output::Hidden),
            (_, flag) => {
                let meaning = match flag {
                    abi::FLAG_DECODED => "a whole frame, but it is a second field",
                    1 => "decoding failed",
                    abi::FLAG_SECOND_FIELD => "a second field, but it begins a frame",
                    3 => "the reference count is wrong",
                    4 => "the reference buffer size is wrong",
                    _ => "not documented",
                };
                let index = packet.index;
                Some(Output::Flagged(format!("picture {index} has frame_flag {flag} ({meaning})")))
            }
        })
    }
}
