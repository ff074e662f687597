//! The process that loads a driver. It does one request at a time, and dies with its supervisor.

mod guest;
mod list;
mod locate;
mod open_device;

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::mpsc;

use rustix::process::{Signal, kill_current_process_group};

use self::open_device::OpenDevice;
use super::protocol::{Request, WORKER_FLAG};
use crate::backend;
use crate::backend::card::Watch;
use crate::backend::relay::float_mode;

/// If this process was started as a worker, serves until told to quit, and never returns.
/// Any other process is only put in the default floating-point mode.
pub fn serve_if_asked() {
    float_mode::reset();
    if std::env::args_os().nth(1).is_some_and(|argument| argument == WORKER_FLAG) {
        let outcome = serve().inspect_err(|error| eprintln!("worker: {error}"));
        std::process::exit(outcome.is_err().into());
    }
}

fn serve() -> io::Result<()> {
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket.local_addr()?;
    // A compiler that the driver starts must not hold the socket open after a crash.
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    // A core dump of a driver takes gigabytes and minutes, in a folder that is not ours.
    let core = rustix::process::Resource::Core;
    rustix::process::setrlimit(core, rustix::process::Rlimit { current: Some(0), ..rustix::process::getrlimit(core) })?;
    super::interrupt::survive_file_size_limit();
    let mut device = None;
    let mut watches = None;
    for request in listen(socket.try_clone()?) {
        let mut reply = match request {
            Request::Probe(api) => {
                let backend = backend::named(&api).ok_or(io::ErrorKind::InvalidInput)?;
                serde_json::to_vec(&float_mode::as_driver(|| list::probe(backend)))
            }
            Request::Open(opening) => {
                let folder = opening.settings.scratch.clone().filter(|_| opening.works_in_scratch);
                let opened = OpenDevice::open(*opening).map(|opened| device = Some(opened));
                // Should this fail, the only harm is a driver's dump in the user's folder.
                let _ =
                    folder.map(|folder| fs::create_dir_all(&folder).and_then(|()| std::env::set_current_dir(folder)));
                serde_json::to_vec(&opened)
            }
            Request::Run(request) => {
                serde_json::to_vec(&device.as_mut().ok_or(io::ErrorKind::NotConnected)?.run(&request))
            }
            Request::CopyShared(copy) => {
                serde_json::to_vec(&device.as_mut().ok_or(io::ErrorKind::NotConnected)?.copy_shared(&copy))
            }
            Request::Health(devices) => {
                let watches = watches.get_or_insert_with(|| devices.iter().map(Watch::start).collect::<Vec<_>>());
                serde_json::to_vec(
                    &watches.iter_mut().map(|watch| watch.as_mut().map(Watch::health)).collect::<Vec<_>>(),
                )
            }
            Request::Quit => break,
        }?;
        reply.push(b'\n');
        socket.write_all(&reply)?;
    }
    Ok(())
}

/// Reads on a thread of its own, to see the supervisor go even while the driver hangs.
fn listen(socket: UnixStream) -> mpsc::Receiver<Request> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut scratch = None;
        for request in BufReader::new(socket).lines().map_while(|line| serde_json::from_str(&line.ok()?).ok()) {
            if let Request::Open(opening) = &request {
                scratch.clone_from(&opening.settings.scratch);
            }
            let _ = sender.send(request);
        }
        let _ = scratch.map(fs::remove_dir_all);
        if rustix::process::getpgrp() == rustix::process::getpid() {
            let _ = kill_current_process_group(Signal::KILL);
        }
    });
    receiver
}
