// Has Mermaid draw each file, and prints the texts and the kinds of element in each picture.
import { readFileSync } from "node:fs";
import { JSDOM } from "jsdom";

const { window } = new JSDOM("<body></body>");
Object.assign(globalThis, { window, document: window.document, CSSStyleSheet: window.CSSStyleSheet });
globalThis.Option = window.Option;
window.SVGElement.prototype.getBBox = () => ({ x: 0, y: 0, width: 10, height: 10 }); // jsdom lays nothing out
const { default: mermaid } = await import("mermaid");

for (const [index, path] of process.argv.slice(2).entries()) {
  const picture = document.createElement("div");
  picture.innerHTML = (await mermaid.render(`picture${index}`, readFileSync(path, "utf8"))).svg;
  const texts = [...picture.querySelectorAll("text")].map((each) => each.textContent);
  const elements = [...new Set([...picture.querySelectorAll("*")].map((each) => each.tagName.toLowerCase()))];
  console.log(JSON.stringify({ texts, elements }));
}
