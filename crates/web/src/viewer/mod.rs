//! The live viewer: a web server on the loopback address that runs one simulation for each open browser tab.
//!
//! A page sends [requests](protocol::Request) over a WebSocket. The server sends the next frame only after the page has
//! drawn the previous one, so a slow page drops frames instead of queueing them.

mod form;
mod history;
mod live_run;
mod memory_budget;
mod protocol;
mod server;
mod socket;
mod step_timer;
mod tab;
mod window;

use std::{
    io,
    net::{Ipv4Addr, SocketAddr, TcpListener},
    sync::Arc,
};

use epigrid_core::Backend;
use epigrid_experiment::{Loader, internal, internal::EditablePoint};
use epigrid_runner::{Error, Resources};
use live_run::Settings;
use memory_budget::MemoryBudget;
use tab::Shared;

/// The server behind `epigrid view`.
pub struct Viewer {
    shared: Arc<Shared>,
    allowed_hosts: Vec<String>,
}

impl Viewer {
    /// A viewer whose tabs open on `first`, with the loader's models in a menu. If `title` is a model's name, `first`
    /// replaces that model's entry.
    ///
    /// All tabs together stay within `resources`. Fails if `first` alone exceeds them.
    pub fn new(
        loader: &Loader,
        title: &str,
        first: EditablePoint,
        backend: Backend,
        resources: Resources,
    ) -> Result<Self, Error> {
        let settings = Settings::load(&first, first.given()).map_err(|faults| Error::Refused(faults[0].to_string()))?;
        resources.runs_at_once(settings.memory(backend))?;

        let (loader, mut menu) = (internal::without_overrides(loader), Vec::new());
        for name in loader.models().iter().map(|model| &model.schema().name) {
            // A model that cannot run on its defaults is left out of the menu.
            menu.extend(EditablePoint::of_model(&loader, name).ok().map(|editable| (name.clone(), editable)));
        }
        let place = menu.iter().position(|(name, _)| name == title);
        menu.splice(place.map_or(0..0, |place| place..place + 1), [(title.into(), first)]);
        let (pool, budget) = (epigrid_runner::internal::thread_pool(&resources)?, MemoryBudget::new(resources));
        let shared = Arc::new(Shared { menu, first: place.unwrap_or(0), backend, pool, budget });
        Ok(Self { shared, allowed_hosts: Vec::new() })
    }

    /// Also answers pages from a proxy at this host, written as in a browser's address: `NAME` or `NAME:PORT`.
    pub fn allow_host(mut self, host: &str) -> Self {
        self.allowed_hosts.push(host.into());
        self
    }

    /// Binds a port of 127.0.0.1, or any free one for 0. Browsers that connect wait until [`Self::serve`] is called.
    pub fn bind(port: u16) -> io::Result<(TcpListener, SocketAddr)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        listener.local_addr().map(|address| (listener, address))
    }

    /// Serves until the process ends. The viewer stores nothing, so it needs no clean shutdown.
    pub fn serve(self, listener: TcpListener) -> io::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(server::serve(listener, self.shared, self.allowed_hosts.into()))
    }
}
