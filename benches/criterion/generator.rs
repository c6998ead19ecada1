//! How fast Philox4x32-10 makes random bytes: a block at a time, as a sequence, and in each back end's vectors.

use std::hint::black_box;

use criterion::{Criterion, Throughput};
use epigrid_core::{Backend, Seed};
use rand::Rng;

const BLOCKS: u32 = 4096;

fn main() {
    let (mut criterion, site) = (Criterion::default().configure_from_args(), Seed(1).site(0, 1));
    let mut group = criterion.benchmark_group("philox");
    group.throughput(Throughput::Bytes(u64::from(BLOCKS) * 16));
    group.bench_function("sequence", |bencher| {
        bencher.iter(|| {
            let mut sequence = black_box(site).sequence(0);
            (0..4 * BLOCKS).fold(0, |mixed, _| mixed ^ sequence.next_u32())
        })
    });
    for backend in Backend::available() {
        group.bench_function(backend.name(), |bencher| bencher.iter(|| black_box(site).mix_blocks(backend, BLOCKS)));
    }
    group.finish();
    criterion.final_summary();
}
