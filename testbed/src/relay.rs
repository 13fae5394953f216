//! A forward proxy that speaks SOCKS5, and CONNECT with or without TLS, all on one port.

use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};

use data_encoding::BASE64;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::TlsAcceptor;

use crate::Cluster;
use crate::http::{Failure, RUNTIME, listen};

const SOCKS5: u8 = 5;
const SOCKS_NO_LOGIN: u8 = 0;
const SOCKS_LOGIN: u8 = 2;
const SOCKS_IPV4: u8 = 1;
const TLS_HANDSHAKE: u8 = 22;

/// A forward proxy. It resolves no names: every tunnel leads to the requested port of 127.0.0.1.
pub struct Relay {
    port: u16,
    tunnels: Tunnels,
    server: JoinHandle<()>,
}

/// What a client asked a [`Relay`] for.
#[derive(Clone, Debug, PartialEq)]
pub struct Tunnel {
    /// `socks5`, `http` or `https`.
    pub scheme: &'static str,
    /// `user:password`, or empty.
    pub login: String,
    /// The server's name or address.
    pub host: String,
    /// The server's port.
    pub port: u16,
}

type Tunnels = Arc<Mutex<Vec<Tunnel>>>;

trait Stream: AsyncRead + AsyncWrite + Unpin {}
impl<T: AsyncRead + AsyncWrite + Unpin> Stream for T {}

impl Cluster {
    /// Starts a forward proxy. For TLS it shows the API server's certificate.
    pub fn relay(&self) -> Relay {
        let (listener, port) = listen();
        let tunnels = Tunnels::default();
        let server = RUNTIME.spawn(accept(listener, crate::tls::acceptor(self), tunnels.clone()));
        Relay { port, tunnels, server }
    }
}

impl Relay {
    /// Where it listens, as `host:port`.
    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// The tunnels that were opened since the last call.
    pub fn take_tunnels(&self) -> Vec<Tunnel> {
        std::mem::take(&mut self.tunnels.lock().expect("no holder panics"))
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn accept(listener: TcpListener, tls: TlsAcceptor, tunnels: Tunnels) {
    let mut connections = JoinSet::new();
    while let Ok((client, _)) = listener.accept().await {
        connections.spawn(serve(client, tls.clone(), tunnels.clone()));
    }
}

async fn serve(mut client: TcpStream, tls: TlsAcceptor, tunnels: Tunnels) -> Result<(), Failure> {
    let mut first = [0];
    client.peek(&mut first).await?;
    match first[0] {
        SOCKS5 => join(answer_socks(&mut client).await?, client, tunnels).await,
        TLS_HANDSHAKE => {
            let mut client = tls.accept(client).await?;
            join(answer_connect(&mut client, "https").await?, client, tunnels).await
        }
        _ => join(answer_connect(&mut client, "http").await?, client, tunnels).await,
    }
}

async fn join(tunnel: Tunnel, mut client: impl Stream, tunnels: Tunnels) -> Result<(), Failure> {
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, tunnel.port)).await?;
    tunnels.lock().expect("no holder panics").push(tunnel);
    tokio::io::copy_bidirectional(&mut client, &mut server).await?;
    Ok(())
}

async fn answer_connect(client: &mut impl Stream, scheme: &'static str) -> Result<Tunnel, Failure> {
    let mut lines = BufReader::new(&mut *client).lines();
    let request = lines.next_line().await?.ok_or("no request")?;
    let target = request.strip_prefix("CONNECT ").and_then(|rest| rest.split(' ').next());
    let (host, port) = target.and_then(|target| target.rsplit_once(':')).ok_or("not a CONNECT")?;
    let mut login = String::new();
    while let Some(header) = lines.next_line().await?.filter(|line| !line.is_empty()) {
        if let Some(encoded) = header.strip_prefix("Proxy-Authorization: Basic ") {
            login = String::from_utf8(BASE64.decode(encoded.as_bytes())?)?;
        }
    }
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    client.flush().await?;
    Ok(Tunnel { scheme, login, host: host.to_owned(), port: port.parse()? })
}

async fn answer_socks(client: &mut TcpStream) -> Result<Tunnel, Failure> {
    let login = socks_login(client).await?;
    let [_version, _command, _reserved, address_type] = client.read_u32().await?.to_be_bytes();
    let host = match address_type {
        SOCKS_IPV4 => Ipv4Addr::from(client.read_u32().await?).to_string(),
        _ => String::from_utf8(read_counted(client).await?)?,
    };
    let port = client.read_u16().await?;
    client.write_all(&[SOCKS5, 0, 0, SOCKS_IPV4, 0, 0, 0, 0, 0, 0]).await?;
    Ok(Tunnel { scheme: "socks5", login, host, port })
}

async fn socks_login(client: &mut TcpStream) -> Result<String, Failure> {
    let _version = client.read_u8().await?;
    let methods = read_counted(client).await?;
    if !methods.contains(&SOCKS_LOGIN) {
        client.write_all(&[SOCKS5, SOCKS_NO_LOGIN]).await?;
        return Ok(String::new());
    }
    client.write_all(&[SOCKS5, SOCKS_LOGIN]).await?;
    let login_version = client.read_u8().await?;
    let user = String::from_utf8(read_counted(client).await?)?;
    let password = String::from_utf8(read_counted(client).await?)?;
    client.write_all(&[login_version, 0]).await?;
    Ok(format!("{user}:{password}"))
}

/// Reads a length, and then that many bytes.
async fn read_counted(client: &mut TcpStream) -> Result<Vec<u8>, Failure> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await?;
    Ok(bytes)
}
