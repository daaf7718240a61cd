// `npm start`: the real pi, this extension and a scripted model in a scratch home. It needs no API key and no terminal.
import { join } from "node:path";
import { until } from "./support/wait.ts";
import { newWorld } from "./support/world.ts";

const world = await newWorld();
try {
  const { project } = world;
  await world.pi();
  console.log(`pi is running in ${project.dir}`);
  console.log(`Dropped ${project.drop("hello.md", "The build is green. Please tag the release.\n")}`);
  const request = await world.request("hello.md");
  console.log(`\nThe model received:\n\n${request.last.replace(/^/gm, "    ")}\n`);
  const archived = await until(() => project.read()[0]);
  console.log(`The file is now ${join(project.archive, archived)}`);
} finally {
  await world.close();
}
