import { useState } from "preact/hooks";
import { Select } from "../components/fields";

const key = "millrace.theme";

function show(theme: string) {
  document.documentElement.dataset.theme = theme;
}

show(localStorage.getItem(key) ?? "system");

export function ThemeSwitch() {
  const [theme, setTheme] = useState(document.documentElement.dataset.theme ?? "system");
  function choose(chosen: string) {
    localStorage.setItem(key, chosen);
    show(chosen);
    setTheme(chosen);
  }
  const options = { system: "System theme", light: "Light", dark: "Dark" };
  return <Select label="Theme" hideLabel value={theme} options={options} onChange={choose} />;
}
