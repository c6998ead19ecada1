//! The HTTP server. It serves the page's embedded files and the WebSocket, and rejects requests from other sites.

use std::{io, net, sync::Arc};

use axum::{
    Router,
    extract::{Request, State, WebSocketUpgrade},
    http::{HeaderMap, StatusCode, Uri, header, uri::Authority},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::get,
    serve::ListenerExt,
};

use super::{socket, tab::Shared};

/// Far more than any form that is filled in by hand.
const MAX_REQUEST_BYTES: usize = 1 << 16;
/// The page loads nothing from elsewhere, and no other page may frame it.
const CONTENT_SECURITY_POLICY: &str =
    "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'";

macro_rules! assets {
    ($($path:literal,)+) => { [$(($path, include_str!(concat!("../../assets/", $path))),)+] };
}

static ASSETS: &[(&str, &str)] = &assets![
    "theme.css",
    "vendor/uPlot.iife.min.js",
    "vendor/uPlot.min.css",
    "viewer/address.js",
    "viewer/base.css",
    "viewer/camera.js",
    "viewer/chart.js",
    "viewer/controls.css",
    "viewer/controls.js",
    "viewer/dom.js",
    "viewer/field.js",
    "viewer/form.css",
    "viewer/form.js",
    "viewer/gestures.js",
    "viewer/grid-view.css",
    "viewer/grid-view.js",
    "viewer/history.js",
    "viewer/index.html",
    "viewer/keys.js",
    "viewer/layout.css",
    "viewer/legend.js",
    "viewer/main.js",
    "viewer/numbers.css",
    "viewer/painter.js",
    "viewer/protocol.js",
    "viewer/rates.js",
    "viewer/readouts.js",
    "viewer/step-outputs.js",
];

pub async fn serve(listener: net::TcpListener, shared: Arc<Shared>, allowed_hosts: Arc<[String]>) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let listener = tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| _ = stream.set_nodelay(true));
    let routes = Router::new().route("/socket", get(upgrade)).fallback(get(asset));
    let guard = middleware::from_fn_with_state(allowed_hosts, reject_other_sites);
    axum::serve(listener, routes.layer(guard).with_state(shared)).await
}

async fn reject_other_sites(State(allowed_hosts): State<Arc<[String]>>, request: Request, next: Next) -> Response {
    if !is_same_origin(request.headers(), &allowed_hosts) {
        let message = "The viewer answers only its own page, at 127.0.0.1 or localhost. \
                       Behind a proxy, start it with --allow-host and the proxy's name.\n";
        return (StatusCode::FORBIDDEN, message).into_response();
    }
    next.run(request).await
}

/// A `Host` that is not loopback indicates DNS rebinding, and a different `Origin` indicates another site's script.
/// Any loopback port is accepted, because an SSH tunnel may change it.
///
/// A proxy passes on the browser's `Origin`. As `Host` it sends either its own name or a loopback one.
fn is_same_origin(headers: &HeaderMap, allowed_hosts: &[String]) -> bool {
    let Some(host) = headers.get(header::HOST).and_then(|host| host.to_str().ok()) else { return false };
    let Some(authority) = host.parse::<Authority>().ok().filter(|_| !host.contains('@')) else { return false };
    let is_loopback = ["127.0.0.1", "localhost", "[::1]"].iter().any(|own| authority.host().eq_ignore_ascii_case(own));
    let is_allowed = |host: &str| allowed_hosts.iter().any(|allowed| allowed.eq_ignore_ascii_case(host));
    let is_own_origin = |origin: &str| match origin.split_once("://") {
        Some(("http", origin)) if is_loopback && origin == host => true,
        Some(("http" | "https", origin)) => is_allowed(origin),
        _ => false,
    };
    (is_loopback || is_allowed(host) || is_allowed(authority.host()))
        && headers.get_all(header::ORIGIN).iter().all(|origin| origin.to_str().is_ok_and(is_own_origin))
}

async fn upgrade(State(shared): State<Arc<Shared>>, upgrade: WebSocketUpgrade) -> Response {
    let upgrade = upgrade.max_message_size(MAX_REQUEST_BYTES).max_frame_size(MAX_REQUEST_BYTES);
    // Keep the read buffer small, because it is zeroed each time the socket is polled.
    upgrade.read_buffer_size(4096).on_upgrade(|tab| socket::serve_tab(tab, shared))
}

async fn asset(uri: Uri) -> Response {
    let wanted = if uri.path() == "/" { "viewer/index.html" } else { uri.path().trim_start_matches('/') };
    let Some(&(path, text)) = ASSETS.iter().find(|(path, _)| *path == wanted) else {
        return (StatusCode::NOT_FOUND, "There is no such page.\n").into_response();
    };
    let kind = match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        _ => "text/javascript; charset=utf-8",
    };
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    (headers, text).into_response()
}
