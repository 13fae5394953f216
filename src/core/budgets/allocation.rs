//! How one team's total is divided. This is a pure function, and amounts are in billionths.

/// One namespace of the team.
#[derive(Clone, Copy, Debug, Default)]
pub struct Member {
    /// `None` for one that is leaving, and only counts for what it still holds.
    pub wish: Option<i128>,
    pub min: i128,
    /// What it was last granted, or what its quotas record. It is `None` for a newcomer.
    pub share: Option<Share>,
    /// The most that its quotas have, are about to have, or show as used.
    pub held: i128,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Share {
    pub amount: i128,
    /// It is the member's `min`, given although the team had no room.
    pub is_past_total: bool,
}

impl Member {
    fn granted(&self) -> i128 {
        self.share.map_or(0, |share| share.amount)
    }

    /// What it takes of the total. What it gives up is free only once it no longer holds it.
    pub fn count(&self) -> i128 {
        self.granted().max(self.held)
    }

    fn grant(&mut self, amount: i128) {
        self.share.get_or_insert_default().amount = amount;
    }
}

pub fn sum(amounts: impl Iterator<Item = i128>) -> i128 {
    amounts.fold(0, i128::saturating_add)
}

/// Gives each member that has a wish its share. The oldest member comes first.
pub fn allocate(total: i128, members: &mut [Member]) {
    for member in members.iter_mut() {
        match member.wish {
            Some(wish) => member.grant(member.granted().min(wish)),
            None => member.share = None,
        }
    }
    cut_to_total(total, members);
    give_minimums(total, members);
    raise(total, members);
}

/// Only a total that was lowered can be exceeded here, since shares past the total are left out.
fn cut_to_total(total: i128, members: &mut [Member]) {
    let shares = members.iter().filter_map(|member| member.share);
    let mut excess = sum(shares.filter(|share| !share.is_past_total).map(|share| share.amount)) - total;
    for member in members.iter_mut().rev() {
        let cut = excess.min(member.granted() - member.min);
        if cut > 0 {
            member.grant(member.granted() - cut);
            excess -= cut;
        }
    }
}

fn give_minimums(total: i128, members: &mut [Member]) {
    let mut taken = sum(members.iter().map(Member::count));
    for member in members.iter_mut().filter(|member| member.wish.is_some() && member.granted() < member.min) {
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

fn raise(total: i128, members: &mut [Member]) {
    let mut free = total - sum(members.iter().map(Member::count));
    if free < 0 {
        return;
    }
    for member in members {
        let Some(wish) = member.wish else { continue };
        let before = member.count();
        member.grant(wish.min(before + free));
        free -= member.count() - before;
    }
}
