//! A tab's WebSocket. It is read only between spells of work and each reply is sent before the next, so nothing piles up.

use std::{sync::Arc, time::Instant};

use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use tokio::{task, time};

use super::{
    Shared,
    protocol::{Order, Reply},
    tab::Tab,
};

/// Serves a tab until it closes, which frees its simulation.
pub async fn attend(mut socket: WebSocket, shared: Arc<Shared>) {
    if let Err(reason) = converse(&mut socket, shared).await {
        _ = socket.send(Message::Close(Some(CloseFrame { code: close_code::POLICY, reason: reason.into() }))).await;
    }
}

/// An error is the reason to give the tab for closing it. It must be under 124 bytes.
async fn converse(socket: &mut WebSocket, shared: Arc<Shared>) -> Result<(), String> {
    let (mut tab, mut order) = (Tab::new(shared.clone())?, Some(Order::Choose { entry: shared.first }));
    loop {
        let shared = shared.clone();
        let work = task::spawn_blocking(move || (shared.pool.install(|| tab.work(order)), tab));
        let (replies, returned) = work.await.map_err(|_| "The simulation failed. The terminal says why.")?;
        tab = returned;
        for Reply(bytes) in replies {
            if socket.send(Message::Binary(bytes.into())).await.is_err() {
                return Ok(());
            }
        }
        order = tokio::select! {
            biased;
            message = socket.recv() => match message {
                Some(Ok(Message::Text(text))) => {
                    Some(serde_json::from_str(&text).map_err(|_| "The viewer could not read an order.")?)
                }
                // After a `Close`, the next read answers it and ends.
                Some(Ok(_)) => None,
                Some(Err(_)) | None => return Ok(()),
            },
            () = until(tab.due()) => None,
        };
    }
}

async fn until(moment: Option<Instant>) {
    match moment {
        // A timer would round up to a millisecond.
        Some(moment) if moment <= Instant::now() => task::yield_now().await,
        Some(moment) => time::sleep_until(moment.into()).await,
        None => std::future::pending().await,
    }
}
