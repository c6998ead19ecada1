//! The message loop of one tab's WebSocket. It alternates between working, sending the replies and reading one request,
//! so no queue builds up.

use std::{sync::Arc, time::Instant};

use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use tokio::{task, time};

use super::{
    protocol::{Reply, Request},
    tab::{Shared, Tab},
};

/// Serves a tab until it closes, which frees its simulation.
pub async fn serve_tab(mut socket: WebSocket, shared: Arc<Shared>) {
    if let Err(reason) = exchange_messages(&mut socket, shared).await {
        _ = socket.send(Message::Close(Some(CloseFrame { code: close_code::POLICY, reason: reason.into() }))).await;
    }
}

/// An error becomes the reason in the WebSocket's close frame, so it must be under 124 bytes.
async fn exchange_messages(socket: &mut WebSocket, shared: Arc<Shared>) -> Result<(), String> {
    let (mut tab, mut request) = (
        Tab::new(shared.clone())?,
        Some(Request::Choose { entry: shared.first, changes: Default::default(), run_seed: None }),
    );
    loop {
        let shared = shared.clone();
        let work = task::spawn_blocking(move || (shared.pool.install(|| tab.work(request)), tab));
        let (replies, returned) = work.await.map_err(|_| "The simulation failed. The terminal says why.")?;
        tab = returned;
        for Reply(bytes) in replies {
            if socket.send(Message::Binary(bytes.into())).await.is_err() {
                return Ok(());
            }
        }
        request = tokio::select! {
            biased;
            message = socket.recv() => match message {
                Some(Ok(Message::Text(text))) => {
                    Some(serde_json::from_str(&text).map_err(|_| "The viewer could not read a request.")?)
                }
                // After a `Close` message, the next read acknowledges it and ends the loop.
                Some(Ok(_)) => None,
                Some(Err(_)) | None => return Ok(()),
            },
            () = wait_until(tab.due()) => None,
        };
    }
}

async fn wait_until(moment: Option<Instant>) {
    match moment {
        // A timer would round up to a millisecond.
        Some(moment) if moment <= Instant::now() => task::yield_now().await,
        Some(moment) => time::sleep_until(moment.into()).await,
        None => std::future::pending().await,
    }
}
