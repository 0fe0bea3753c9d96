//! Shares each batch between the best basin, its strongest rival and the unexplored rest.

use mendbench_stats::{Rng, Seed};
use rand::{RngExt, seq::IndexedRandom};

use crate::{
    Domain, Observation, Point,
    acquisition::{Climb, Improvement},
    fitting::Learner,
    kernel::Kernel,
    surrogate::Surrogate,
};

/// The most observations in a model, which bounds the work of a batch however long the search is.
const BROAD_SIZE: usize = 140;
const NEAR_SIZE: usize = 100;
/// The near model has at most this share of all observations, and is trusted as far as this share of its own reach.
const NEAR_SHARE: f64 = 0.7;
const TRUSTED_SHARE: f64 = 0.7;
/// The share of points that go elsewhere than near the best at first, and the progress by which none does.
const AWAY: f64 = 0.7;
const SETTLED: f64 = 0.75;
/// The share of batches that observe the best point again.
const REPEATS: f64 = 0.2;
/// A fitted model is too sure of itself, so its doubt is multiplied by this.
const DARING: f64 = 1.5;
/// The broad model always has this many of the latest observations.
const LATEST: usize = 20;
/// Standard errors of the confirmation that the search keeps between a point and a limit.
const CAUTION: f64 = 3.0;
/// The leaders are taken in turn with these, so that a confirmation has both bold and safe ones to choose from.
/// The largest are for intervals that hold more than the noise of runs.
const CAUTIONS: [f64; 8] = [3.4, 2.2, 5.5, 0.0, 9.0, 15.0, 30.0, 60.0];
const RANDOM_STARTS: usize = 60;

pub struct Optimiser {
    domain: Domain,
    seed: Seed,
    confirmation_noise: f64,
    /// One for each cost and constraint.
    broad: Vec<Learner>,
    near: Vec<Learner>,
    /// The best point so far.
    centre: Option<Point>,
}

/// The points that are wanted next.
pub struct Batch<'a> {
    pub size: usize,
    /// The seeds that they will be observed on. No point is observed twice on the same ones.
    pub seeds: usize,
    /// The share of the search that will be over after this batch. The last one only exploits.
    pub progress: f64,
    pub observations: &'a [Observation],
}

/// The models of one batch.
struct Models<'a> {
    broad: Surrogate<'a>,
    /// With two costs there is no single best point to be near.
    near: Option<Near<'a>>,
}

struct Near<'a> {
    surrogate: Surrogate<'a>,
    centre: &'a [f64],
    /// The distance from the centre within which it has every observation.
    radius: f64,
}

impl Optimiser {
    /// The best points will be confirmed by as many runs as make `confirmation` observations.
    pub fn new(domain: Domain, seed: Seed, confirmation: f64) -> Optimiser {
        let confirmation_noise = confirmation.sqrt().recip();
        Optimiser { domain, seed, confirmation_noise, broad: Vec::new(), near: Vec::new(), centre: None }
    }

    /// Different points, and fewer than asked for only where the domain is used up. There must be an observation.
    pub fn propose(&mut self, batch: &Batch) -> Vec<Point> {
        let rng = &mut self.seed.child(batch.observations.len() as u64).rng();
        let mut models = self.fit(batch.observations, NEAR_SIZE);
        let on_these_seeds = batch.observations.iter().filter(|it| it.seeds == batch.seeds);
        let mut taken: Vec<_> = on_these_seeds.map(|it| it.point.clone()).collect();
        let earlier = taken.len();
        for slot in 0..batch.size {
            let is_free = |point: &Point| !taken.contains(point);
            let chosen = self.choose(&models, batch, slot, &is_free, &taken[earlier..], rng);
            let any = || self.domain.spread(RANDOM_STARTS, rng).into_iter().find(is_free);
            let Some(point) = chosen.or_else(any) else { break };
            models.broad.anticipate(&point);
            if let Some(near) = &mut models.near {
                near.surrogate.anticipate(&point);
            }
            taken.push(point);
        }
        taken.split_off(earlier)
    }

    /// The observed points that most deserve a confirmation, best first.
    pub fn leaders(&mut self, observations: &[Observation], count: usize) -> Vec<Point> {
        let models = self.fit(observations, 2 * NEAR_SIZE);
        let ranking = |caution: f64| {
            let near = models.near.iter().flat_map(move |near| near.surrogate.ranking(caution));
            near.chain(models.broad.ranking(caution))
        };
        let mut rankings = CAUTIONS.map(ranking);
        let mut leaders: Vec<Point> = Vec::new();
        for turn in 0..count {
            let next = rankings[turn % CAUTIONS.len()].find(|(point, _)| leaders.iter().all(|other| other != point));
            leaders.extend(next.map(|(point, _)| point.to_vec()));
        }
        leaders
    }

    fn choose(
        &self,
        models: &Models,
        batch: &Batch,
        slot: usize,
        is_free: &dyn Fn(&Point) -> bool,
        pending: &[Point],
        rng: &mut Rng,
    ) -> Option<Point> {
        let Some(near) = &models.near else {
            return self.explore(&models.broad, pending, is_free, rng);
        };
        if batch.progress >= 1.0 {
            return self.exploit(near, CAUTIONS[slot % 3], is_free, rng);
        }
        // Observing the best point again tells noise from roughness, and exposes one that was only lucky.
        let centre = near.centre.to_vec();
        if slot == 0 && rng.random_bool(REPEATS) && is_free(&centre) {
            return Some(centre);
        }
        let away = AWAY * (1.0 - (batch.progress / SETTLED).powi(4));
        let draw: f64 = rng.random();
        if draw < away / 2.0
            && let Some(point) = self.challenge(&models.broad, near.centre, is_free, rng)
        {
            return Some(point);
        }
        if draw < away {
            return self.explore(&models.broad, pending, is_free, rng);
        }
        self.refine(near, is_free, rng)
    }

    /// The point of most promise anywhere.
    fn explore(
        &self,
        broad: &Surrogate,
        pending: &[Point],
        is_free: &dyn Fn(&Point) -> bool,
        rng: &mut Rng,
    ) -> Option<Point> {
        let ranking = broad.ranking(CAUTION);
        let merits = ranking.iter().map(|(_, merit)| merit.clone());
        let merits = merits.chain(pending.iter().map(|point| broad.merit(point, CAUTION)));
        let front = merits.filter(|merit| merit.shortfall == 0.0).map(|merit| merit.costs).collect();
        let improvement = Improvement { surrogate: broad, front, caution: CAUTION, daring: DARING };
        let mut starts: Vec<_> = (0..RANDOM_STARTS).map(|_| self.domain.random(rng)).collect();
        let better_half = &ranking[..ranking.len().div_ceil(2)];
        for (point, _) in better_half.sample(rng, 20) {
            starts.push(self.domain.moved(point, &broad.metric().step(0.5, rng)));
        }
        let climb = Climb { domain: &self.domain, metric: broad.metric(), reach: 1.0 };
        climb.best(starts, |point| is_free(point).then(|| improvement.at(point)), rng)
    }

    /// Improves on the best point that a ridge parts from the centre, whose basin may yet prove deeper.
    fn challenge(
        &self,
        broad: &Surrogate,
        centre: &[f64],
        is_free: &dyn Fn(&Point) -> bool,
        rng: &mut Rng,
    ) -> Option<Point> {
        let is_apart = |point: &[f64]| is_beyond_a_ridge(broad, centre, point);
        let (rival, merit) = broad.ranking(CAUTION).into_iter().find(|(point, _)| is_apart(point))?;
        let front = if merit.shortfall == 0.0 { vec![merit.costs] } else { Vec::new() };
        let improvement = Improvement { surrogate: broad, front, caution: CAUTION, daring: 1.0 };
        let metric = broad.metric();
        let radius = (distance(metric, rival, centre) / 2.0).min(1.0);
        let is_allowed = |point: &Point| distance(metric, rival, point) <= radius && is_free(point);
        let climb = Climb { domain: &self.domain, metric, reach: radius };
        climb.best(vec![rival.to_vec()], |point| is_allowed(point).then(|| improvement.at(point)), rng)
    }

    /// The point of most promise near the centre.
    fn refine(&self, near: &Near, is_free: &dyn Fn(&Point) -> bool, rng: &mut Rng) -> Option<Point> {
        let merit = near.surrogate.merit(near.centre, CAUTION);
        let front = if merit.shortfall == 0.0 { vec![merit.costs] } else { Vec::new() };
        let improvement = Improvement { surrogate: &near.surrogate, front, caution: CAUTION, daring: DARING };
        self.climb_near(near, |point| is_free(point).then(|| improvement.at(point)), rng)
    }

    /// The point that the near model expects to be best.
    fn exploit(&self, near: &Near, caution: f64, is_free: &dyn Fn(&Point) -> bool, rng: &mut Rng) -> Option<Point> {
        let worth = |point: &Point| {
            let merit = near.surrogate.merit(point, caution);
            -merit.costs[0] - 1000.0 * merit.shortfall
        };
        self.climb_near(near, |point| is_free(point).then(|| worth(point)), rng)
    }

    fn climb_near(&self, near: &Near, worth: impl Fn(&Point) -> Option<f64>, rng: &mut Rng) -> Option<Point> {
        let metric = near.surrogate.metric();
        let is_inside = |point: &Point| distance(metric, near.centre, point) <= near.radius;
        let mut starts = vec![near.centre.to_vec()];
        starts.extend(near.surrogate.points.sample(rng, 15).map(|point| point.to_vec()));
        let climb = Climb { domain: &self.domain, metric, reach: near.radius.min(1.0) };
        climb.best(starts, |point| if is_inside(point) { worth(point) } else { None }, rng)
    }

    fn fit<'a>(&mut self, observations: &'a [Observation], near_size: usize) -> Models<'a> {
        let first = &observations[0];
        let outputs = first.costs.len() + first.excesses.len();
        self.broad.resize(outputs, Learner::new(&self.domain, false));
        self.near.resize(outputs, Learner::new(&self.domain, true));
        let spread = self.spread_out(observations);
        let broad = Surrogate::fit(&mut self.broad, &spread, self.confirmation_noise);
        if first.costs.len() > 1 {
            return Models { broad, near: None };
        }
        let start = self.start(&broad);
        let metric = if self.centre.is_some() { &self.near[0].kernel } else { broad.metric() };
        let size = near_size.min((observations.len() as f64 * NEAR_SHARE).ceil() as usize);
        let nearest = nearest(metric, observations, &start, size);
        let surrogate = Surrogate::fit(&mut self.near, &nearest, self.confirmation_noise);
        let centre = surrogate.ranking(CAUTION)[0].0;
        let mut distances: Vec<_> = nearest.iter().map(|it| distance(surrogate.metric(), centre, &it.point)).collect();
        distances.sort_by(f64::total_cmp);
        let radius = distances[((distances.len() - 1) as f64 * TRUSTED_SHARE) as usize].max(0.1);
        self.centre = Some(centre.to_vec());
        Models { broad, near: Some(Near { surrogate, centre, radius }) }
    }

    /// The centre, unless the broad model knows a clearly better point. Near the centre it sees less than the near one.
    fn start(&self, broad: &Surrogate) -> Point {
        let (best, merit) = broad.ranking(CAUTION).swap_remove(0);
        let Some(centre) = &self.centre else { return best.to_vec() };
        let mut own = broad.merit(centre, CAUTION);
        own.costs[0] -= broad.costs[0].belief(best).deviation / 2.0;
        if merit < own { best.to_vec() } else { centre.clone() }
    }

    /// The observations of the broad model: the centre's, the latest, and then ever the furthest from those taken.
    fn spread_out<'a>(&self, observations: &'a [Observation]) -> Vec<&'a Observation> {
        if observations.len() <= BROAD_SIZE {
            return observations.iter().collect();
        }
        let metric = &self.broad[0].kernel;
        let embedded: Vec<_> = observations.iter().map(|it| metric.embed(&it.point)).collect();
        let is_kept = |index: usize| {
            index + LATEST >= observations.len() || Some(&observations[index].point) == self.centre.as_ref()
        };
        let mut kept = (0..observations.len()).filter(|&index| is_kept(index));
        let mut gaps = vec![f64::INFINITY; observations.len()];
        let mut chosen = Vec::new();
        while chosen.len() < BROAD_SIZE {
            let furthest = || (0..gaps.len()).max_by(|&a, &b| gaps[a].total_cmp(&gaps[b]));
            let Some(next) = kept.next().or_else(furthest) else { break };
            for (gap, other) in gaps.iter_mut().zip(&embedded) {
                *gap = gap.min(metric.squared_distance(&embedded[next], other));
            }
            gaps[next] = f64::NEG_INFINITY;
            chosen.push(&observations[next]);
        }
        chosen
    }
}

fn distance(metric: &Kernel, a: &[f64], b: &[f64]) -> f64 {
    metric.squared_distance(&metric.embed(a), &metric.embed(b)).sqrt()
}

fn nearest<'a>(metric: &Kernel, observations: &'a [Observation], to: &[f64], count: usize) -> Vec<&'a Observation> {
    let mut by_distance: Vec<_> = observations.iter().map(|it| (distance(metric, to, &it.point), it)).collect();
    by_distance.sort_by(|a, b| a.0.total_cmp(&b.0));
    by_distance.into_iter().take(count).map(|(_, observation)| observation).collect()
}

/// Whether the way from `point` to the better `centre` changes a choice, or gets worse before it gets better.
fn is_beyond_a_ridge(surrogate: &Surrogate, centre: &[f64], point: &[f64]) -> bool {
    let is_ordered = &surrogate.metric().is_ordered;
    if (0..point.len()).any(|index| !is_ordered[index] && point[index] != centre[index]) {
        return true;
    }
    let cost = &surrogate.costs[0];
    let ridge = cost.mean(point) + cost.noise();
    let on_the_way = |share: f64| Vec::from_iter(point.iter().zip(centre).map(|(from, to)| from + share * (to - from)));
    [0.25, 0.5].into_iter().any(|share| cost.mean(&on_the_way(share)) > ridge)
}
