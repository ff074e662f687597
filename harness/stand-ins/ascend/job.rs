//! One packet as it was sent, and its result.

use proofmark::internals::Picture;

use crate::abi::{self, frame_info, pic_info, require, stream};
use crate::memory::{self, Hold};
use crate::paint::{self, Target};
use crate::settings::{Fault, VICTIM, playing};

pub const DECODED: u64 = 0;
pub const FAILED: u64 = 1;
pub const SECOND_FIELD: u64 = 2;

pub struct Job {
    pub input: stream::Record,
    output: pic_info::Record,
    _holds: Vec<Hold>,
}

pub struct Finished {
    pub job: Job,
    pub frame: frame_info::Record,
}

impl Job {
    pub fn new(input: &stream::Record, output: &pic_info::Record) -> Result<Self, u32> {
        let mut job = Self { input: input.clone(), output: output.clone(), _holds: Vec::new() };
        if job.ends_stream() {
            return Ok(job);
        }
        require(job.length() > 0, abi::ILLEGAL_PARAM)?;
        job._holds.push(Hold::new(input.get(stream::ADDRESS), job.length())?);
        if job.displays() || job.address() != 0 {
            let scales = output.get(pic_info::WIDTH) != 0 || output.get(pic_info::HEIGHT) != 0;
            require(!scales, abi::NOT_SUPPORTED)?;
            let size = output.get(pic_info::BUFFER_SIZE);
            require(job.target().size().is_some_and(|least| least <= size), abi::ILLEGAL_PARAM)?;
            job._holds.push(Hold::new(job.address(), size)?);
        }
        Ok(job)
    }

    pub fn ends_stream(&self) -> bool {
        self.input.get(stream::END_OF_STREAM) != 0
    }

    pub fn length(&self) -> u64 {
        self.input.get(stream::LENGTH)
    }

    fn displays(&self) -> bool {
        self.input.get(stream::NEED_DISPLAY) != 0
    }

    pub fn address(&self) -> u64 {
        self.output.get(pic_info::ADDRESS)
    }

    fn target(&self) -> Target {
        Target {
            format: self.output.get(pic_info::FORMAT),
            width_stride: self.output.get(pic_info::WIDTH_STRIDE) as usize,
            height_stride: self.output.get(pic_info::HEIGHT_STRIDE) as usize,
        }
    }

    /// Read only now, so a client that reuses its input too early decodes rubbish.
    pub fn bytes(&self) -> Vec<u8> {
        let address = self.input.get(stream::ADDRESS);
        memory::access(address, self.length(), |bytes| bytes.to_vec()).expect("it is held")
    }

    pub fn finish(self, flag: u64) -> Finished {
        let frame = frame_info::Record::with(&[
            (frame_info::FORMAT, self.output.get(pic_info::FORMAT)),
            (frame_info::WIDTH_STRIDE, self.output.get(pic_info::WIDTH_STRIDE)),
            (frame_info::HEIGHT_STRIDE, self.output.get(pic_info::HEIGHT_STRIDE)),
            (frame_info::ADDRESS, self.address()),
            (frame_info::PTS, self.input.get(stream::PTS)),
            (frame_info::FLAG, flag),
        ]);
        Finished { job: self, frame }
    }

    /// Writes the picture, the `number`th in display order, to the buffer sent with its packet.
    pub fn show(self, mut picture: Picture, number: u64, matrix: usize, was_reset: bool) -> Finished {
        let strikes = |fault| number == VICTIM && playing(fault);
        let target = self.target();
        if strikes(Fault::FlagFrame) || (self.displays() && !target.fits(&picture)) {
            return self.finish(FAILED);
        }
        if playing(Fault::SwapChroma) {
            picture.planes.swap(1, 2);
        }
        if strikes(Fault::WrongBlock) || (was_reset && strikes(Fault::WrongBlockAfterReset)) {
            paint::spoil_block(&mut picture);
        }
        let size = self.output.get(pic_info::BUFFER_SIZE);
        if self.displays() || playing(Fault::WriteHidden) {
            let draw = |buffer: &mut [u8]| target.paint(&picture, matrix, buffer);
            memory::access(self.address(), size, draw).expect("it is held");
        }
        for (fault, address) in
            [(Fault::Overrun, self.address() + size), (Fault::SpoilInput, self.input.get(stream::ADDRESS))]
        {
            if strikes(fault) {
                memory::access(address, 1, |byte| byte[0] ^= 0xFF).expect("the client has guards");
            }
        }
        let mut finished = self.finish(if strikes(Fault::UnknownFlag) { 64 } else { DECODED });
        let frame = &mut finished.frame;
        frame.set(frame_info::WIDTH, picture.shape.width as u64);
        frame.set(frame_info::HEIGHT, picture.shape.height as u64);
        for (fault, field) in
            [(Fault::WrongBuffer, frame_info::ADDRESS), (Fault::WrongStride, frame_info::WIDTH_STRIDE)]
        {
            if strikes(fault) {
                frame.set(field, frame.get(field) + 4096);
            }
        }
        finished
    }
}
