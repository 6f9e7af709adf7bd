//! Where a session listens: a Unix socket or, on Windows, a named pipe.

use std::io;
use std::path::{Path, PathBuf};

pub use self::system::{Listener, connect, connect_blocking, remove};

#[cfg(unix)]
mod system {
    use std::os::unix::fs::PermissionsExt;
    use std::time::Duration;

    use tokio::net::{UnixListener, UnixStream};

    use super::{Path, PathBuf, io};

    /// The longest path of a socket that every system takes.
    const MAX_PATH: usize = 100;
    const SPARE_FOLDER_PREFIX: &str = "mcp-tui-session-";
    /// A session answers at once, unless it has been suspended.
    const PATIENCE: Duration = Duration::from_secs(30);

    pub struct Listener(UnixListener);

    impl Listener {
        /// Listens at `wanted`, in a folder that only the user can enter. If that path is too long,
        /// a temporary folder of the same kind serves. It gives the address too.
        pub fn bind(wanted: &Path) -> io::Result<(Self, PathBuf)> {
            let address = if wanted.as_os_str().len() <= MAX_PATH {
                wanted.to_owned()
            } else {
                let folder = tempfile::Builder::new()
                    .prefix(SPARE_FOLDER_PREFIX)
                    .permissions(PermissionsExt::from_mode(0o700))
                    .tempdir()?;
                folder.keep().join("socket")
            };
            let _ = std::fs::remove_file(&address);
            let listener = UnixListener::bind(&address)?;
            std::fs::set_permissions(&address, PermissionsExt::from_mode(0o600))?;
            Ok((Self(listener), address))
        }

        pub async fn accept(&mut self) -> io::Result<UnixStream> {
            Ok(self.0.accept().await?.0)
        }
    }

    pub async fn connect(address: &Path) -> io::Result<UnixStream> {
        loop {
            match UnixStream::connect(address).await {
                // So many callers have come at once that the socket's queue is full.
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    tokio::time::sleep(Duration::from_millis(5)).await;
                }
                connected => return connected,
            }
        }
    }

    pub fn connect_blocking(address: &Path) -> io::Result<std::os::unix::net::UnixStream> {
        let stream = std::os::unix::net::UnixStream::connect(address)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        Ok(stream)
    }

    /// Removes what listening has left behind.
    pub fn remove(address: &Path) {
        let _ = std::fs::remove_file(address);
        if let Some(folder) = address.parent()
            && let Some(name) = folder.file_name()
            && name.to_string_lossy().starts_with(SPARE_FOLDER_PREFIX)
        {
            let _ = std::fs::remove_dir(folder);
        }
    }
}

/// Only its owner and administrators can write to a pipe, and a session says nothing until it is
/// spoken to.
#[cfg(windows)]
mod system {
    use std::fs::File;
    use std::time::Duration;

    use tokio::net::windows::named_pipe::{
        ClientOptions, NamedPipeClient, NamedPipeServer, ServerOptions,
    };

    use super::{Path, PathBuf, io};

    const ERROR_PIPE_BUSY: i32 = 231;
    const BUSY_PAUSE: Duration = Duration::from_millis(5);

    pub struct Listener {
        address: PathBuf,
        /// Each caller takes an instance of the pipe, and this one is for the next.
        next: NamedPipeServer,
    }

    impl Listener {
        /// Listens under a name that nobody can guess and take first, and gives that name too.
        pub fn bind(_: &Path) -> io::Result<(Self, PathBuf)> {
            let random = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
            let address = PathBuf::from(format!(r"\\.\pipe\mcp-tui-{random:016x}"));
            let next = ServerOptions::new()
                .first_pipe_instance(true)
                .create(&address)?;
            Ok((
                Self {
                    address: address.clone(),
                    next,
                },
                address,
            ))
        }

        pub async fn accept(&mut self) -> io::Result<NamedPipeServer> {
            self.next.connect().await?;
            let next = ServerOptions::new().create(&self.address)?;
            Ok(std::mem::replace(&mut self.next, next))
        }
    }

    pub async fn connect(address: &Path) -> io::Result<NamedPipeClient> {
        loop {
            match ClientOptions::new().open(address) {
                Err(error) if is_busy(&error) => tokio::time::sleep(BUSY_PAUSE).await,
                opened => return opened,
            }
        }
    }

    pub fn connect_blocking(address: &Path) -> io::Result<File> {
        loop {
            match File::options().read(true).write(true).open(address) {
                Err(error) if is_busy(&error) => std::thread::sleep(BUSY_PAUSE),
                opened => return opened,
            }
        }
    }

    fn is_busy(error: &io::Error) -> bool {
        error.raw_os_error() == Some(ERROR_PIPE_BUSY)
    }

    /// A pipe ends with its process.
    pub fn remove(_: &Path) {}
}
