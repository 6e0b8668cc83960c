//! A server on loopback that keeps its connections, and treats each request as a script says.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    sync::{Semaphore, watch},
};

use crate::support::seconds;

pub(super) const FINE: &str = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";

/// What the server does with a request.
#[derive(Debug, Clone, Copy)]
pub(super) enum Act {
    Answer(&'static str),
    AnswerAndClose(&'static str),
    /// Answers, and then drops each packet unacknowledged, as a gateway that has forgotten the
    /// connection does.
    #[cfg(target_os = "linux")]
    AnswerAndGoDeaf,
    /// Answers after the head, and takes no other request on this connection.
    AnswerEarly,
    ResetAfterTheHead,
    /// Reads all of it, and never answers.
    Ignore,
}

/// A request whose head has come.
#[derive(Clone)]
pub(super) struct Seen {
    /// Connections are numbered from 0.
    pub(super) connection: usize,
    pub(super) head: String,
}

#[derive(Clone)]
pub(super) struct Server {
    pub(super) port: u16,
    script: Arc<Mutex<VecDeque<Act>>>,
    seen: Arc<Mutex<Vec<Seen>>>,
    closed: watch::Sender<usize>,
}

impl Server {
    /// Once the script has ended, it answers every request with a 200.
    pub(super) async fn start(script: &[Act]) -> Self {
        Self::serving_at_once(Semaphore::MAX_PERMITS, script).await
    }

    /// A server at which any further connection waits for one of these to end.
    pub(super) async fn serving_at_once(connections: usize, script: &[Act]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self {
            port: listener.local_addr().unwrap().port(),
            script: Arc::new(Mutex::new(script.iter().copied().collect())),
            seen: Arc::default(),
            closed: watch::Sender::default(),
        };
        let acceptor = server.clone();
        let places = Arc::new(Semaphore::new(connections));
        tokio::spawn(async move {
            for number in 0.. {
                let place = places.clone().acquire_owned().await.unwrap();
                let (stream, _) = listener.accept().await.unwrap();
                let server = acceptor.clone();
                tokio::spawn(async move {
                    server.serve(BufReader::new(stream), number).await;
                    server.closed.send_modify(|count| *count += 1);
                    drop(place);
                });
            }
        });
        server
    }

    pub(super) fn url(&self) -> String {
        format!("http://127.0.0.1:{}/", self.port)
    }

    pub(super) fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    /// The connection that each request came on.
    pub(super) fn connections(&self) -> Vec<usize> {
        self.seen().iter().map(|seen| seen.connection).collect()
    }

    /// Waits until this many connections have ended.
    pub(super) async fn has_closed(&self, count: usize) {
        let mut closed = self.closed.subscribe();
        let wait = tokio::time::timeout(seconds(60), closed.wait_for(|it| *it >= count));
        wait.await.expect("a connection stayed open").unwrap();
    }

    /// Serves one connection until either side ends it.
    async fn serve(&self, mut stream: BufReader<TcpStream>, connection: usize) -> Option<()> {
        loop {
            let (head, length) = read_head(&mut stream).await?;
            self.seen.lock().unwrap().push(Seen { connection, head });
            let act = self.script.lock().unwrap().pop_front();
            let act = act.unwrap_or(Act::Answer(FINE));
            if !matches!(act, Act::AnswerEarly | Act::ResetAfterTheHead) {
                stream.read_exact(&mut vec![0; length]).await.ok()?;
            }

            match act {
                Act::Answer(reply) => stream.write_all(reply.as_bytes()).await.ok()?,
                Act::AnswerAndClose(reply) => return stream.write_all(reply.as_bytes()).await.ok(),
                #[cfg(target_os = "linux")]
                Act::AnswerAndGoDeaf => {
                    // The one instruction of this filter is "accept no bytes".
                    let drop_all = [socket2::SockFilter::new(0x06, 0, 0, 0)];
                    let socket = socket2::SockRef::from(stream.get_ref());
                    socket.attach_filter(&drop_all).unwrap();
                    stream.write_all(FINE.as_bytes()).await.ok()?;
                }
                Act::AnswerEarly => {
                    stream.write_all(FINE.as_bytes()).await.ok()?;
                    return stream.read_to_end(&mut Vec::new()).await.ok().map(drop);
                }
                Act::ResetAfterTheHead => return stream.get_ref().set_zero_linger().ok(),
                Act::Ignore => {}
            }
        }
    }
}

/// A request's head, and the length of its body. `None` if the connection ends first.
async fn read_head(stream: &mut BufReader<TcpStream>) -> Option<(String, usize)> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if stream.read_line(&mut head).await.ok()? == 0 {
            return None;
        }
    }
    let length = head
        .lines()
        .find_map(|line| line.strip_prefix("Content-Length: "))
        .expect("each request on a connection has its names spelled as they were given");
    let length = length.parse().unwrap();
    Some((head, length))
}
