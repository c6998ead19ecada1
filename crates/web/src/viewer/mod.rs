//! The live viewer: a server on the loopback address, with a simulation for each tab that is open.
//!
//! A tab sends [orders](protocol::Order) over a WebSocket, and gets a frame only after it has drawn the one before.

mod budget;
mod curves;
mod form;
mod pace;
mod protocol;
mod server;
mod socket;
mod tab;
mod window;
mod world;

use std::{
    io,
    net::{Ipv4Addr, TcpListener},
    sync::Arc,
};

use budget::Budget;
use epigrid_core::Backend;
use epigrid_experiment::{Draft, Loader};
use epigrid_runner::{Error, Resources};
use rayon::ThreadPool;
use world::Settings;

/// A viewer that is ready to listen.
pub struct Viewer(Arc<Shared>);

/// What all tabs have in common.
struct Shared {
    /// What can be shown, by its title.
    menu: Vec<(String, Draft)>,
    /// The entry that a new tab shows.
    first: usize,
    backend: Backend,
    pool: ThreadPool,
    budget: Arc<Budget>,
}

impl Viewer {
    /// A viewer that opens on `first`, and offers the loader's models too. `first` takes the place of a model whose
    /// name is its `title`.
    ///
    /// All tabs together keep within `resources`. A `first` that does not fit alone is refused.
    pub fn new(
        loader: &Loader,
        title: &str,
        first: Draft,
        backend: Backend,
        resources: Resources,
    ) -> Result<Self, Error> {
        let settings = Settings::load(&first, first.given()).map_err(|faults| Error::Refused(faults[0].to_string()))?;
        resources.runs_at_once(settings.memory(backend))?;

        let (loader, mut menu) = (loader.without_overrides(), Vec::new());
        for name in loader.models().iter().map(|model| &model.schema().name) {
            // A model that cannot run on its defaults needs a file.
            menu.extend(Draft::of_model(&loader, name).ok().map(|draft| (name.clone(), draft)));
        }
        let place = menu.iter().position(|(name, _)| name == title);
        menu.splice(place.map_or(0..0, |place| place..place + 1), [(title.into(), first)]);
        let (pool, budget) = (epigrid_runner::internal::thread_pool(&resources)?, Budget::new(resources));
        Ok(Self(Arc::new(Shared { menu, first: place.unwrap_or(0), backend, pool, budget })))
    }

    /// Takes a port of 127.0.0.1, or any that is free for 0.
    pub fn listen(&self, port: u16) -> io::Result<Listening> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        Ok(Listening { port: listener.local_addr()?.port(), listener, shared: self.0.clone() })
    }
}

/// A viewer that has its port. Browsers that call now wait for [`Self::serve`].
pub struct Listening {
    listener: TcpListener,
    port: u16,
    shared: Arc<Shared>,
}

impl Listening {
    /// The port that it took.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The address of the page.
    pub fn url(&self) -> String {
        format!("http://{}:{}/", Ipv4Addr::LOCALHOST, self.port)
    }

    /// Serves until the process ends. There is nothing to put in order first.
    pub fn serve(self) -> io::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(server::serve(self.listener, self.shared))
    }
}
