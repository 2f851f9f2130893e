//! The known faults of tools like Aye, played to the pilot on a simulated clock.

mod crashes;
mod dialogs;
mod guard;
mod menu_property;
mod messages;
mod prompts;
mod setbacks;
mod sim;
mod turns;
