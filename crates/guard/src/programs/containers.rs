//! Commands that run inside a container. What is done to containers themselves is in `catalog`.

use super::{Call, Options};
use crate::judge::Judge;
use crate::paths::Access;
use crate::shell::{Machine, Streams, World};
use crate::text::{self, among};

const GLOBAL_VALUED: &str = "-f -p -H -c --file --project-name --profile --env-file --context --host";
const RUN_VALUED: &str = "-e -u -w -v -p -l -m -h --env --env-file --user --workdir --volume --mount --publish --name \
    --network --net --platform --entrypoint --label --memory --cpus --gpus --add-host --restart --cap-add --device \
    --hostname --security-opt --shm-size --tmpfs --ulimit --pull --link --health-cmd --index";

impl Judge<'_> {
    pub(super) fn containers(&mut self, call: Call, streams: &Streams) {
        let mut streams = Streams::reading(streams.input.clone());
        let lasting = || World::elsewhere(Machine::Remote, &format!("/{}", text::NAME));
        if call.is("kubectl oc")
            && let Some(at) = call.args.iter().position(|arg| arg == "--")
        {
            return self.program(&call.args[at + 1..], &lasting(), &mut streams);
        }
        if !call.is("docker podman nerdctl docker-compose podman-compose") {
            return;
        }
        let mut rest = Options::leading(call.args, GLOBAL_VALUED).1;
        if rest.first().is_some_and(|group| among(group, "compose container")) {
            rest = Options::leading(&rest[1..], GLOBAL_VALUED).1;
        }
        let Some((verb, rest)) = rest.split_first() else { return };
        if among(verb, "rm kill stop rmi") && rest.iter().any(|arg| arg.contains(text::LISTING)) {
            self.hold("it ends or removes every container or image");
        }
        let (options, [_, command @ ..]) = Options::leading(rest, RUN_VALUED) else { return };
        let world = match verb.as_str() {
            "exec" => lasting(),
            "run" => self.new_container(call, &options),
            _ => return,
        };
        let command = [&super::owned(&options.values("--entrypoint")), command].concat();
        self.program(&command, &world.in_folder(options.value("-w --workdir").unwrap_or(".")), &mut streams);
    }

    fn new_container(&mut self, call: Call, options: &Options) -> World {
        let volumes = options.values("-v --volume").into_iter().filter_map(|volume| {
            let mut parts = volume.split(':');
            parts.next().zip(parts.next())
        });
        let binds = options.values("--mount").into_iter().filter_map(|mount| {
            let field = |keys| {
                mount.split(',').filter_map(|field| field.split_once('=')).find(|(key, _)| among(key, keys))
            };
            Some((field("source src")?.1, field("target dst destination")?.1))
        });
        let mut mounts = Vec::new();
        for (host, inside) in volumes.chain(binds) {
            self.touch(call.world, Access::Read, host);
            // A source that is no path names a volume, which outlives the container.
            let folder = if host.starts_with('.') { &call.world.folder } else { "/var/lib/docker/volumes" };
            mounts.push((inside.to_owned(), text::join(folder, host)));
        }
        World::elsewhere(Machine::Container(mounts.into()), &format!("/{}", text::NAME))
    }
}
