//! How one team's total is divided. This is a pure function, and amounts are in billionths.
//!
//! Each member gets its `min` first, then what it uses, and then the rest. No grant exceeds what is asked.

/// One namespace of the team.
#[derive(Clone, Copy, Debug, Default)]
pub struct Member {
    /// `None` for one that is leaving, and only counts for what it still has.
    pub wish: Option<i128>,
    pub min: i128,
    /// Rank 0 is served first and cut last.
    pub rank: usize,
    /// What it was last granted, or what its quotas record. It is `None` for a newcomer.
    pub share: Option<Share>,
    /// The most that its quotas allow, or are about to.
    pub allowed: i128,
    pub used: i128,
    /// Its share is from another config's record, and the team may have given that amount away since.
    pub is_inherited: bool,
    /// Its quotas cannot be written now, so its wish reserves nothing.
    pub is_frozen: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Share {
    pub amount: i128,
    /// It is the member's `min`, given although the team had no room.
    pub is_past_total: bool,
}

impl Member {
    pub fn granted(&self) -> i128 {
        self.share.map_or(0, |share| share.amount)
    }

    /// What it takes of the total. What it gives up is free only once its quotas have followed.
    pub fn count(&self) -> i128 {
        self.granted().max(self.allowed).max(self.used)
    }

    /// What it will take of the total once its quotas have followed, if they can.
    fn eventual_count(&self) -> i128 {
        if self.is_frozen || self.wish.is_none() { self.count() } else { self.granted().max(self.used) }
    }

    /// Its `min`, or its use as far as it asks for that.
    fn need(&self) -> i128 {
        self.wish.map_or(0, |wish| self.used.min(wish).max(self.min))
    }

    fn grant(&mut self, amount: i128) {
        self.share.get_or_insert_default().amount = amount;
    }

    /// Lowers the grant by `amount` at most, but not below `floor`, and returns by how much.
    fn cut(&mut self, amount: i128, floor: i128) -> i128 {
        let cut = amount.min(self.granted() - floor).max(0);
        if cut > 0 {
            self.grant(self.granted() - cut);
        }
        cut
    }

    /// Returns what no longer has to fit into the total. That is nothing if it has more than its `min`.
    fn put_min_past_total(&mut self) -> i128 {
        match &mut self.share {
            Some(share) if share.amount <= self.min && !share.is_past_total => {
                share.is_past_total = true;
                share.amount
            }
            _ => 0,
        }
    }
}

pub fn sum(amounts: impl Iterator<Item = i128>) -> i128 {
    amounts.fold(0, i128::saturating_add)
}

/// Gives each member that has a wish its share, and returns what the team then takes of the total. The members are
/// in the order of their ranks, and within a rank the oldest comes first.
pub fn allocate(total: i128, members: &mut [Member]) -> i128 {
    let wishes = Vec::from_iter(members.iter().map(|member| member.wish));
    for member in members.iter_mut() {
        if member.is_frozen {
            member.wish = member.wish.zip(member.share).map(|(wish, share)| wish.min(share.amount));
        }
        match member.wish {
            Some(wish) => member.grant(member.granted().min(wish)),
            None => member.share = None,
        }
    }
    cut_inherited_shares(total, members);
    cut_to_total(total, members);
    give_minimums(total, members);
    cover_use(total, members);
    make_room_for_higher_ranks(total, members);
    raise(total, members);

    let taken = sum(members.iter().map(Member::count));
    for (member, wish) in members.iter_mut().zip(wishes).filter(|(member, _)| member.is_frozen) {
        member.wish = wish;
        offer(total - taken, member);
    }
    taken
}

/// Only a total that was lowered, or an inherited share, leaves an excess, since shares past the total are left out.
fn excess(total: i128, members: &[Member]) -> i128 {
    let shares = members.iter().filter_map(|member| member.share);
    sum(shares.filter(|share| !share.is_past_total).map(|share| share.amount)) - total
}

/// An inherited share is new to this budget, so it has to fit beside what the others have yet to give up.
fn cut_inherited_shares(total: i128, members: &mut [Member]) {
    let others = members.iter().filter(|member| !member.is_inherited);
    let lingering = sum(others.map(|member| (member.allowed - member.granted()).max(0)));
    if lingering == 0 {
        return;
    }
    let mut excess = excess(total, members).saturating_add(lingering);
    for member in members.iter_mut().rev().filter(|member| member.is_inherited) {
        excess -= member.cut(excess, member.need());
    }
}

/// Takes what is unused before what is used. The lowest rank goes first, and within a rank the inherited shares.
fn cut_to_total(total: i128, members: &mut [Member]) {
    let mut excess = excess(total, members);
    let has_own_shares = members.iter().any(|member| !member.is_inherited && member.granted() > 0);
    let mut in_turn = Vec::from_iter(members.iter_mut());
    in_turn.sort_by_key(|member| (member.rank, member.is_inherited));
    for floor in [Member::need, |member: &Member| member.min] {
        for member in in_turn.iter_mut().rev() {
            excess -= member.cut(excess, floor(member));
            // To those that have their shares already it is a newcomer, for whose `min` nobody is cut.
            if excess > 0 && member.is_inherited && has_own_shares {
                excess -= member.put_min_past_total();
            }
        }
    }
}

fn give_minimums(total: i128, members: &mut [Member]) {
    let mut taken = sum(members.iter().map(Member::count));
    let is_below =
        |member: &&mut Member| member.wish.is_some() && !member.is_frozen && member.granted() < member.min;
    for member in members.iter_mut().filter(is_below) {
        let before = member.count();
        taken = taken.saturating_add(before.max(member.min) - before);
        member.share = Some(Share { amount: member.min, is_past_total: taken > total });
    }
    if taken <= total {
        for share in members.iter_mut().filter_map(|member| member.share.as_mut()) {
            share.is_past_total = false;
        }
    }
}

/// A grant of what runs already admits nothing new. So it only has to fit beside the others' limits, whatever they use.
fn cover_use(total: i128, members: &mut [Member]) {
    let limit = |member: &Member| member.granted().max(member.allowed);
    let mut room = total - sum(members.iter().map(limit));
    for member in members.iter_mut().filter(|member| member.granted() < member.need() && !member.is_frozen) {
        let before = limit(member);
        if room >= 0 {
            member.grant(member.need().min(before + room));
            room -= limit(member) - before;
        }
    }
}

/// A member that asks takes from lower ranks what they have above their need. It gets that once their quotas have
/// followed.
fn make_room_for_higher_ranks(total: i128, members: &mut [Member]) {
    let mut missing = sum(members.iter().map(Member::eventual_count)) - total;
    let mut rest = members;
    while let Some(first) = rest.first() {
        let size = rest.partition_point(|member| member.rank == first.rank);
        let (of_rank, lower) = rest.split_at_mut(size);
        let asked =
            sum(of_rank.iter().filter_map(|member| Some((member.wish? - member.eventual_count()).max(0))));
        missing = missing.saturating_add(asked);
        for member in lower.iter_mut().rev().filter(|member| asked > 0 && !member.is_frozen) {
            missing -= member.cut(missing, member.need());
        }
        rest = lower;
    }
}

fn raise(total: i128, members: &mut [Member]) {
    let mut free = total - sum(members.iter().map(Member::count));
    if free < 0 {
        return;
    }
    for of_rank in members.chunk_by_mut(|a, b| a.rank == b.rank) {
        for member in of_rank.iter_mut() {
            let Some(wish) = member.wish else { continue };
            let before = member.count();
            member.grant(wish.min(before + free));
            free -= member.count() - before;
        }
        if of_rank.iter().any(|member| member.wish > Some(member.granted())) {
            return;
        }
    }
}

/// A frozen member is told what it would get, so that its held step can be shown. That counts for nobody else.
fn offer(free: i128, member: &mut Member) {
    let Some(wish) = member.wish else { return };
    let most = if free < 0 { member.granted() } else { member.count() + free };
    member.grant(wish.min(most).max(member.min));
}
