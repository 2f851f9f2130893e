//! `ay code trust` and `ay code consent`

use aye_agent::config::Shipped;
use aye_agent::consents::{Consents, DARIO_WARNING};
use aye_agent::places::Places;
use aye_proto::text::printable;

use aye_store::Home;

use crate::failure::Failure;
use crate::spawning::only_a_person;
use crate::ui;

pub fn trust(places: &Places, revokes: bool, home: &Home) -> Result<(), Failure> {
    if revokes {
        return Ok(Consents::change(places, |it| it.project(places).trusted = None)?);
    }
    only_a_person("trust a repository", home)?;
    let shipped = Shipped::load(places)?;
    if shipped.commands().is_empty() {
        ui::note("this repository ships no hooks or servers");
        return Ok(());
    }
    shipped.commands().iter().for_each(|line| ui::out(&printable(line)));
    if !ui::confirm("Let these run, outside the sandbox?") {
        return Err(Failure::new("nothing was recorded"));
    }
    Consents::change(places, |it| it.project(places).trusted = Some(shipped.digest.clone()))?;
    ui::note("these now run, until their settings change; `ay code trust --revoke` takes that back");
    Ok(())
}

pub fn dario(places: &Places, revokes: bool, home: &Home) -> Result<(), Failure> {
    if !revokes {
        only_a_person("take this risk", home)?;
        ui::note(DARIO_WARNING);
        if !ui::confirm("Use your dario proxy all the same?") {
            return Err(Failure::new("nothing was recorded"));
        }
    }
    Ok(Consents::change(places, |it| it.dario = (!revokes).then(jiff::Timestamp::now))?)
}
