//! Tests of the vector operations on each back end.

use rand::{Rng, SeedableRng};

use super::*;
use crate::{Backend, backend::dispatch};

fn check<S: Simd>(simd: S) {
    let mut rng = rand_pcg::Pcg32::seed_from_u64(1);
    let lanes = |vector: S::Words| {
        let mut words = vec![0; S::LANES];
        vector.store(&mut words);
        words
    };
    for _ in 0..2000 {
        let mut random = || (0..S::LANES).map(|_| rng.next_u32() * (rng.next_u32() % 4).min(1)).collect::<Vec<_>>();
        let (a, b, c) = (random(), random(), random());
        let (x, y, z) = (simd.load(&a), simd.load(&b), simd.load(&c));
        let each = |lane: &dyn Fn(usize) -> u32| (0..S::LANES).map(lane).collect::<Vec<_>>();

        assert_eq!(lanes(x & y | !z ^ x), each(&|i| a[i] & b[i] | !c[i] ^ a[i]));
        assert_eq!(lanes(x.majority(y, z)), each(&|i| a[i] & b[i] | a[i] & c[i] | b[i] & c[i]));
        assert_eq!(lanes(x.add(y).shl(3) ^ z.shr(7)), each(&|i| a[i].wrapping_add(b[i]) << 3 ^ c[i] >> 7));
        assert_eq!(lanes(simd.count_from(a[0])), each(&|i| a[0].wrapping_add(i as u32)));

        assert_eq!(lanes(x.select(y, z)), each(&|i| a[i] & b[i] | !a[i] & c[i]));
        let by = c[0] as usize % S::LANES;
        assert_eq!(lanes(x.rotated(by)), each(&|i| a[(i + by) % S::LANES]));
        let in_turn: Vec<_> = a.iter().zip(&b).flat_map(|(&a, &b)| [a, b]).collect();
        assert_eq!(x.interleave(y).map(lanes).concat(), in_turn);

        let even_words = |words: &[u32]| lanes(simd.load_even_words(bytemuck::cast_slice(words)));
        let order = even_words(&(0..2 * S::LANES as u32).collect::<Vec<_>>());
        assert!((0..S::LANES as u32).all(|i| order.contains(&(2 * i))));
        assert_eq!(even_words(&in_turn), each(&|i| in_turn[order[i] as usize]));

        let (high, low) = x.mul_wide_shuffled(b[0]);
        assert_eq!(lanes(high.shuffled()), each(&|i| ((u64::from(a[i]) * u64::from(b[0])) >> 32) as u32));
        assert_eq!(lanes(low.shuffled()), each(&|i| a[i].wrapping_mul(b[0])));

        let kept: Vec<_> = (0..S::LANES as u32).filter(|&i| b[i as usize] != 0).collect();
        assert_eq!(y.nonzero(), kept.iter().map(|i| 1 << i).sum());
        assert_eq!(lanes(simd.lane_indices(y.nonzero()))[..kept.len()], kept);
        let packed = x.compress(y.nonzero());
        assert_eq!(lanes(packed)[..kept.len()], kept.iter().map(|&i| a[i as usize]).collect::<Vec<_>>());
        assert_eq!(lanes(packed.expand(y.nonzero())), each(&|i| if b[i] != 0 { a[i] } else { 0 }));

        let bytes = std::array::from_fn(|_| (rng.next_u32() & a[0] & b[0]) as u8);
        assert_eq!(simd.nonzero_bytes(&bytes), (0..64).map(|i| u64::from(bytes[i] != 0) << i).sum());

        let table = std::array::from_fn(|word| (word as u32).wrapping_mul(0x9E37_79B9));
        let bit = |index: u32| table[usize::from(index as u16) / 32] >> (index % 32) & 1;
        assert_eq!(simd.look_up_bits(&table, x), (0..S::LANES).map(|i| bit(a[i]) << i).sum());
    }
}

#[test]
fn vector_operations_equal_their_scalar_definitions() {
    Backend::available().for_each(|backend| dispatch!(backend, simd => check(simd), else ()));
}
