pub mod doctor;
pub mod explain;
pub mod hook;
pub mod launch;
