//! Waits on every stream of a holder. ConPTY's pipes only block, so each has its own threads.

use std::collections::{HashMap, VecDeque};
use std::io::{self, Read, Write};
use std::process::Stdio;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use crate::socket::Listener;
use crate::{Peer, Token, Wake};

const CHUNK: usize = 4096;

pub struct Stream {
    reader: Box<dyn Read + Send>,
    writer: Box<dyn Write + Send>,
    pub(crate) peer: Peer,
}

impl Stream {
    pub(crate) fn from_halves(reader: Box<dyn Read + Send>, writer: Box<dyn Write + Send>) -> Self {
        Self { reader, writer, peer: Peer::Unknown }
    }
}

enum News {
    Data(Token, Vec<u8>),
    Connected(Stream),
    Other(Wake),
}

#[derive(Clone)]
pub(crate) struct Waker(Sender<News>);

impl Waker {
    pub(crate) fn child_changed(&self) {
        let _ = self.0.send(News::Other(Wake::Child));
    }
}

struct Threads {
    backlog: Arc<Mutex<VecDeque<u8>>>,
    more_to_write: Sender<()>,
    /// The reader takes one permit for each read, which is how a stream is paused.
    permits: Sender<()>,
    paused: bool,
    permit_owed: bool,
    peer: Peer,
}

pub struct Reactor {
    streams: HashMap<Token, Threads>,
    next_token: u64,
    news: (Sender<News>, Receiver<News>),
    put_aside: VecDeque<News>,
}

impl Reactor {
    pub fn new() -> io::Result<Self> {
        Ok(Self { streams: HashMap::new(), next_token: 0, news: channel(), put_aside: VecDeque::new() })
    }

    pub(crate) fn waker(&self) -> Waker {
        Waker(self.news.0.clone())
    }

    pub fn add(&mut self, Stream { mut reader, mut writer, peer }: Stream) -> Token {
        self.next_token += 1;
        let token = Token(self.next_token);
        let (permits, permitted) = channel();
        let news = self.news.0.clone();
        thread::spawn(move || {
            let mut buffer = [0; CHUNK];
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                if news.send(News::Data(token, buffer[..count].to_vec())).is_err()
                    || permitted.recv().is_err()
                {
                    return;
                }
            }
            let _ = news.send(News::Other(Wake::Closed(token)));
        });

        let backlog = Arc::new(Mutex::new(VecDeque::new()));
        let (more_to_write, woken) = channel();
        let (queue, news) = (Arc::clone(&backlog), self.news.0.clone());
        thread::spawn(move || {
            let mut buffer = [0; CHUNK];
            while woken.recv().is_ok() {
                while let Ok(Ok(count @ 1..)) = queue.lock().map(|mut queue| queue.read(&mut buffer)) {
                    // Reading reports a broken stream.
                    let _ = writer.write_all(&buffer[..count]);
                    let _ = news.send(News::Other(Wake::Wrote(token)));
                }
            }
        });
        self.streams.insert(
            token,
            Threads { backlog, more_to_write, permits, paused: false, permit_owed: false, peer },
        );
        token
    }

    pub fn listen(&mut self, listener: Listener) {
        let news = self.news.0.clone();
        thread::spawn(move || {
            while let Ok(stream) = listener.accept() {
                let _ = news.send(News::Connected(stream));
            }
        });
    }

    pub fn close(&mut self, token: Token) {
        self.streams.remove(&token);
    }

    fn with_backlog<T>(&self, token: Token, act: impl FnOnce(&mut VecDeque<u8>) -> T) -> Option<T> {
        let stream = self.streams.get(&token)?;
        let result = act(&mut *stream.backlog.lock().ok()?);
        let _ = stream.more_to_write.send(());
        Some(result)
    }

    pub fn write(&mut self, token: Token, bytes: &[u8]) {
        self.with_backlog(token, |backlog| backlog.extend(bytes));
    }

    pub fn peer(&mut self, token: Token) -> Peer {
        self.streams.get(&token).map_or(Peer::Unknown, |stream| stream.peer)
    }

    /// Only a confined agent needs that, and Windows has none.
    pub fn hand_over(&mut self, _: Token) -> io::Result<[Stdio; 2]> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn backlog(&mut self, token: Token) -> usize {
        self.with_backlog(token, |backlog| backlog.len()).unwrap_or(0)
    }

    pub fn discard_backlog(&mut self, token: Token) {
        self.with_backlog(token, VecDeque::clear);
    }

    pub fn pause(&mut self, token: Token, paused: bool) {
        if let Some(stream) = self.streams.get_mut(&token) {
            stream.paused = paused;
            if !paused && std::mem::take(&mut stream.permit_owed) {
                let _ = stream.permits.send(());
            }
        }
    }

    /// Reads what arrives within a moment, since ConPTY draws a little after its child has written.
    pub fn read_now(&mut self, token: Token, buffer: &mut [u8]) -> usize {
        self.pause(token, false);
        while let Ok(news) = self.news.1.recv_timeout(Duration::from_millis(50)) {
            match news {
                News::Data(from, data) if from == token => return self.deliver(token, &data, buffer),
                other => self.put_aside.push_back(other),
            }
        }
        0
    }

    /// A read here has taken all that there was.
    pub fn read_more(&mut self, _: Token, _: &mut [u8]) -> usize {
        0
    }

    pub fn wait(&mut self, timeout: Option<Duration>, buffer: &mut [u8]) -> io::Result<Wake> {
        let receive = || self.news.1.recv_timeout(timeout.unwrap_or(Duration::MAX)).ok();
        Ok(match self.put_aside.pop_front().or_else(receive) {
            None => Wake::Timeout,
            Some(News::Data(token, data)) => Wake::Data(token, self.deliver(token, &data, buffer)),
            Some(News::Connected(stream)) => Wake::Accepted(self.add(stream)),
            Some(News::Other(wake)) => {
                if let Wake::Closed(token) = wake {
                    self.close(token);
                }
                wake
            }
        })
    }

    fn deliver(&mut self, token: Token, data: &[u8], buffer: &mut [u8]) -> usize {
        buffer[..data.len()].copy_from_slice(data);
        if let Some(stream) = self.streams.get_mut(&token) {
            stream.permit_owed = true;
            let paused = stream.paused;
            self.pause(token, paused);
        }
        data.len()
    }
}
