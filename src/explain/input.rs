//! Giving every run the same standard input.
//!
//! A file is rewound. A pipe or a terminal may never end, so it is read only as fast as a run takes
//! it, and what has been read is played again to the next run.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::process::Stdio;
use std::sync::Arc;

use parking_lot::Mutex;

const CHUNK: usize = 64 << 10;

pub enum Input {
    File { file: File, start: u64 },
    Stream(Arc<Recording>),
}

#[derive(Default)]
pub struct Recording {
    chunks: Mutex<Vec<Arc<[u8]>>>,
    /// Held while waiting for more. The run that began to wait may be over by the time it comes.
    reading: Mutex<()>,
}

impl Input {
    pub fn new() -> Input {
        let file = || {
            let mut file = File::from(io::stdin().as_fd().try_clone_to_owned().ok()?);
            let start = file.stream_position().ok()?;
            file.metadata().ok()?.is_file().then_some(Input::File { file, start })
        };
        file().unwrap_or_else(|| Input::Stream(Arc::default()))
    }

    pub fn for_next_run(&mut self) -> io::Result<Stdio> {
        match self {
            Input::File { file, start } => {
                file.seek(SeekFrom::Start(*start))?;
                Ok(file.try_clone()?.into())
            }
            Input::Stream(recording) => {
                let (recording, (reader, mut writer)) = (Arc::clone(recording), io::pipe()?);
                std::thread::Builder::new().spawn(move || {
                    let mut chunks = (0..).map(|index| recording.chunk(index)).take_while(|chunk| !chunk.is_empty());
                    // Writing fails once the run is over.
                    chunks.try_for_each(|chunk| writer.write_all(&chunk))
                })?;
                Ok(reader.into())
            }
        }
    }
}

impl Recording {
    /// Empty at the end of the input.
    fn chunk(&self, index: usize) -> Arc<[u8]> {
        let known = || self.chunks.lock().get(index).cloned();
        known().unwrap_or_else(|| {
            let _turn = self.reading.lock();
            known().unwrap_or_else(|| {
                let mut buffer = vec![0; CHUNK];
                let length = io::stdin().read(&mut buffer).unwrap_or(0);
                let chunk: Arc<[u8]> = buffer[..length].into();
                self.chunks.lock().push(Arc::clone(&chunk));
                chunk
            })
        })
    }
}
